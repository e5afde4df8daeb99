"""ADAPT's side of speed.py, which runs this in ADAPT's own environment: TASK.npz ROUNDS SECONDS."""

import json
import sys
import time

import numpy as np
from adapt.instance_based import TrAdaBoost
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits


def main(path, rounds, seconds):
    task = dict(np.load(path))
    target = task["domain"] < 0
    arguments = [task[name][rows] for rows in (~target, target) for name in ("X", "y")]
    times = []
    with threadpool_limits(1):
        # At least twice, since the first fit also starts TensorFlow.
        while len(times) < 2 or sum(times) < seconds:
            model = TrAdaBoost(LogisticRegression(), n_estimators=rounds, verbose=0, random_state=0)
            start = time.process_time()
            model.fit(*arguments)
            times.append(time.process_time() - start)
    error = 100 * np.mean(model.predict(task["X_test"]) != task["y_test"])
    print(json.dumps({"seconds": min(times), "error": error, "rounds": len(model.estimators_)}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
