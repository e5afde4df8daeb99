import pytest

from weightkit.estimators.auto import defaults
from weightkit.estimators.residual import source_ensemble


@pytest.fixture
def small_defaults(monkeypatch):
    """Every default kind of model, at one penalty and with 15 trees, for tests that do not judge accuracy."""
    boosted_trees = source_ensemble.boosted_trees

    def few_trees(task, scheme, n_estimators, **settings):
        return boosted_trees(task, scheme, 15, **settings)

    monkeypatch.setattr(defaults, "boosted_trees", few_trees)
    monkeypatch.setattr(source_ensemble, "boosted_trees", few_trees)
    monkeypatch.setattr(defaults, "GAPBOOST_ROUNDS", dict.fromkeys(defaults.GAPBOOST_ROUNDS, 15))
    monkeypatch.setattr(defaults, "PENALTY_FACTORS", dict.fromkeys(defaults.PENALTY_FACTORS, (1,)))
