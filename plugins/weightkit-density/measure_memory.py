"""Print each estimator's time and peak memory on 150,000 source rows with 24 features. Needs Linux."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import weightkit_density

N_SOURCE, N_TARGET, N_FEATURES = 150_000, 15_000, 24


def measure(name: str) -> str:
    """Return one row of the table. The memory is the whole process's, with the interpreter and the data."""
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(N_SOURCE, N_FEATURES)), rng.normal(0.2, size=(N_TARGET, N_FEATURES))
    start = time.process_time()
    getattr(weightkit_density, name)().weights(source, target)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    return f"| {name} | {megabytes:.0f} | {time.process_time() - start:.1f} |"


if __name__ == "__main__":
    print("| Estimator | Peak memory, MB | Processor time, s |\n|---|--:|--:|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh_processes:
        print(*fresh_processes.map(measure, ["Discriminator", "KMM", "KLIEP", "RuLSIF"]), sep="\n")
