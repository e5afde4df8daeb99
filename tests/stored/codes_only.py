"""A learner that, like XGBoost, takes only labels that count from 0. Stored pickles name this path."""

from weightkit.learners import Stump


class CodesOnly(Stump):
    def fit(self, X, y, sample_weight=None):
        if y.dtype.kind != "i":
            raise ValueError("The labels must be 0, 1, ...")
        return super().fit(X, y, sample_weight)
