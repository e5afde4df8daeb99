"""Compare the rows that ConfidentLearning and cleanlab flag, on the same probabilities. It needs cleanlab."""

import cleanlab
import numpy as np
from measure import N_SOURCE, PROBLEMS, SEEDS, flipped
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_predict
from weightkit_noise import ConfidentLearning

from weightkit.testing import fake_round, level_after

print(f"cleanlab {cleanlab.__version__}\n")
print("| Problem | Flagged by both | By us only | By cleanlab only |")
print("|---|--:|--:|--:|")
for problem in PROBLEMS:
    counts = np.zeros(3, dtype=int)
    for seed in SEEDS:
        X, y, _ = flipped(problem, seed)
        X, y = X[:N_SOURCE], y[:N_SOURCE]
        learner = HistGradientBoostingClassifier(max_iter=20, max_depth=4)
        p = cross_val_predict(learner, X, y, method="predict_proba")
        ours = (
            level_after(ConfidentLearning(on="all"), fake_round(y=y, probabilities={"out_of_fold": p})) == 0
        )
        theirs = cleanlab.filter.find_label_issues(y, p, filter_by="confident_learning", n_jobs=1)
        counts += np.sum([ours & theirs, ours & ~theirs, theirs & ~ours], axis=1)
    print(f"| {problem} | {' | '.join(map(str, counts))} |", flush=True)
