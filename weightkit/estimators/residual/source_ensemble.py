"""The default model of the source: boosted trees, randomised trees on a linear model, and a smooth model."""

from typing import Any, Self

import attrs
import numpy as np
from sklearn.utils import check_array

from weightkit import learners, schemes
from weightkit.core import DependencyError, Features, Floats, Labels, Learner, Sample, Task
from weightkit.core.metrics import model_outputs
from weightkit.estimators.boosting import scheme_estimator
from weightkit.estimators.residual.domain_columns import DomainColumns
from weightkit.learners.smooth_features import N_WAVES, SmoothFeatures
from weightkit.learners.tree_growing import load_lightgbm
from weightkit.scheme import Scheme
from weightkit.tables.encoding.encoder import TableEncoder

_MAX_SMOOTH_ROWS = 20_000  # Its 300 features have no use for more, and would fill the memory.


def why_no_trees() -> str | None:
    """Return a warning with the cause and the cure if LightGBM cannot be loaded."""
    try:
        load_lightgbm()
    except DependencyError as error:
        return f"Left out the boosted trees. {error}"
    return None


def linear_model(task: Task, penalty: float) -> Learner:
    """Return ridge or logistic regression with this penalty."""
    return learners.Ridge(penalty) if task == "regression" else learners.Logistic(1 / penalty, tol=0.01)


def boosted_trees(
    task: Task, scheme: Scheme, n_estimators: int, *, init: Learner = None, l2: float = 5.0, **tree: Any
) -> Learner:
    """Return gradient boosting under `scheme`. Classification, whose labels say less, gets smaller trees."""
    max_leaves, min_leaf_weight = (15, 8.0) if task == "regression" else (8, 1.0)
    learner = learners.Tree(max_leaves, min_leaf_weight=min_leaf_weight, l2=l2, **tree)
    return scheme_estimator(scheme, task, learner, n_estimators=n_estimators, learning_rate=0.12, init=init)


@attrs.frozen(eq=False)
class SourceEnsemble:
    """Models of the source rows, which are told each row's source. They take X as `encoder` gives it."""

    encoder: TableEncoder | None
    trees: list[Learner]
    features: SmoothFeatures
    smooth: Learner
    importances: Floats | None
    classes: Labels | None

    @classmethod
    def fit(cls, source: Sample, encoder: TableEncoder | None, seed: int) -> Self:
        """Fit on a sample that holds source rows alone. The trees are left out if they cannot be grown."""
        X = source.X
        if encoder is not None:
            X = encoder.encode(X)
        elif not isinstance(X, np.ndarray):
            X = check_array(X, dtype=np.float64)
        y, task, domains = source.y, source.task, source.domains.codes
        plain = boosted_trees(task, schemes.gradient_pooled(), 100, max_features=0.5, l2=1.0)
        randomised = boosted_trees(
            task, schemes.gradient_pooled(), 100, init=linear_model(task, 10.0), extra_trees=True, l2=1.0
        )
        trees = [
            DomainColumns(model.set_params(random_state=seed), n_averaged).fit(X, y, source.mass, domains)
            for model, n_averaged in ((plain, 4), (randomised, 0))
            if why_no_trees() is None
        ]
        importances = trees[0].estimator_.feature_importances_[: X.shape[1]] if trees else None
        # The first row of each class is kept, so that a rare class is not lost.
        rows = np.union1d(
            np.random.default_rng(seed).permutation(source.n_rows)[:_MAX_SMOOTH_ROWS],
            [0] if source.classes is None else np.unique(y, return_index=True)[1],
        )
        features = SmoothFeatures.fit(X[rows], importances, seed)
        smooth = DomainColumns(linear_model(task, 1.0))
        smooth.fit(_smooth_design(features, X[rows]), y[rows], source.mass[rows], domains[rows])
        return cls(encoder, trees, features, smooth, importances, source.classes)

    def outputs(self, X: Features) -> Floats:
        """Return each model's probabilities or numbers, along a new first axis."""
        design = _smooth_design(self.features, X, single_precision=self.classes is not None)
        outputs = [model_outputs(tree, X, self.classes) for tree in self.trees]
        return np.array([*outputs, model_outputs(self.smooth, design, self.classes)])

    def __sklearn_clone__(self) -> Self:
        return self


def _smooth_design(features: SmoothFeatures, X: Floats, *, single_precision: bool = False) -> Floats:
    design = features.transform(X, single_precision=single_precision)
    design[:, -N_WAVES:] *= 2  # Under one penalty, this lets the waves count for more than the columns.
    return design
