"""Print what gradient schemes cost beside `gradient_pooled`: python plugins/cost.py gradient_focal ..."""

import argparse
import time
import tracemalloc
import warnings

import numpy as np

import weightkit as wk


def cost(scheme: str, n_source: int, *, traced: bool = False) -> float:
    """Return the CPU seconds of one fit with 200 target rows, or if `traced`, its peak in megabytes."""
    data = wk.datasets.make_shift(n_source, 200, flip=0.25, random_state=0)
    random = np.random.default_rng(0)
    side = {"age": random.uniform(0, 1000, len(data.y)), "subgroup": random.choice(list("abcd"), len(data.y))}
    # The peak does not grow with the rounds, and tracing is slow.
    model = wk.GradientTransferClassifier(scheme, n_estimators=10 if traced else 200, random_state=0)
    if traced:
        tracemalloc.start()
    start = time.process_time()
    model.fit(data.X, data.y, sample_domain=data.sample_domain, side=side)
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6 if traced else seconds


def print_costs(schemes: list[str]) -> None:
    """Print a Markdown table of time at 100,000 source rows, and of memory at that size and a quarter."""
    warnings.simplefilter("ignore", wk.TransferWarning)  # Ten rounds are too few to learn much.
    cost("gradient_pooled", 1000)  # The first fit pays for the imports.
    pooled = cost("gradient_pooled", 100_000)
    print(f"\ngradient_pooled takes {pooled:.1f} s\n")
    print("| Scheme | Time over pooled | MB at 25,000 rows | MB at 100,000 |\n|---|--:|--:|--:|")
    for scheme in ["gradient_pooled", *schemes]:
        ratio = 1 if scheme == "gradient_pooled" else cost(scheme, 100_000) / pooled
        small, large = (cost(scheme, n_source, traced=True) for n_source in (25_000, 100_000))
        print(f"| `{scheme}` | {ratio:.1f} | {small:.0f} | {large:.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schemes", nargs="+", help="registered gradient schemes")
    print_costs(parser.parse_args().schemes)
