"""Adapting a scikit-learn scorer to a task's classes.

With few target rows, the test rows or the model often lack a class, and scikit-learn's scorers then fail.
They also take the label 1 for the positive class, which a task may not have. So `read_scorer` takes such a
scorer apart into a `MetricScorer`, which calls the metric itself. Any other function is a plain `Scorer`.

A function or a metric that has a parameter ``side`` is given the side columns of the rows that it scores.
"""

import inspect
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeAlias

import attrs
import numpy as np
from sklearn import metrics

from weightkit.core import DataError, Floats, Indices, Labels, SchemeError
from weightkit.core.errors import choices
from weightkit.core.side import Side
from weightkit.estimators.cached_model import CachedModel

Scoring: TypeAlias = str | Callable[..., float]
Metric: TypeAlias = Callable[..., Any]
ScoreOfRows: TypeAlias = Callable[[Indices | slice], Any]

_AREAS_UNDER_CURVES = (metrics.roc_auc_score, metrics.average_precision_score)
# The metrics of these two scorers are not public, so they are known by name.
_LIKELIHOOD_RATIOS = ("positive_likelihood_ratio", "negative_likelihood_ratio")


@attrs.frozen(eq=False)
class Scorer:
    """Any function of (model, X, y), called as it is.

    Attributes
    ----------
    side : Side or None
        The side columns of the test rows, once `with_side` has given them to a scorer that reads them.
    """

    scoring: Any
    name: str
    pos_label: Hashable = attrs.field(default=None, kw_only=True)
    side: Side | None = attrs.field(default=None, kw_only=True)

    def on_rows(self, model: CachedModel, y: Labels) -> ScoreOfRows:
        """Return the function that scores a subset of the test rows, whose labels are `y`."""
        return lambda rows: self.scoring(model, model.test_rows(rows), y[rows], **self._side_keyword(rows))

    def with_side(self, side: Side) -> "Scorer":
        """Return the scorer of the test rows that have these side columns. Refuse if it needs some."""
        parameter = _side_parameter(self._function)
        if parameter is None:
            return self
        if side:
            return attrs.evolve(self, side=side)
        if parameter.default is parameter.empty:
            raise DataError(
                f"The scorer {self.name!r} reads side columns, and there are none. Pass "
                "side={name: values}, with one value per row, or --side NAME to a command."
            )
        return self

    def weighted(self, weights: Floats) -> "Scorer":
        """Return the scorer of all the test rows at once, given their weights."""
        _check_takes_weights(self.scoring, self.name)
        return attrs.evolve(self, scoring=partial(self.scoring, sample_weight=weights))

    @property
    def _function(self) -> Metric:
        """The function that may have a parameter ``side``."""
        function: Metric = self.scoring
        return function

    def _side_keyword(self, rows: Indices | slice) -> dict[str, Side]:
        if self.side is None:
            return {}
        return {"side": Side({name: values[rows] for name, values in self.side.items()})}


@attrs.frozen(eq=False)
class MetricScorer(Scorer):
    """A scikit-learn scorer taken apart. Its score is ``sign * metric(y, output, **options)``.

    Attributes
    ----------
    methods : tuple of str
        The model's methods that can give the output. The first that the model has is used.
    classes : ndarray or None
        The classes of all the task's rows. None in a regression.
    is_binary : bool
        Whether the metric is given `pos_label` as 1 and every other class as 0.
    """

    metric: Metric
    sign: int
    options: dict[str, Any]
    methods: tuple[str, ...]
    classes: Labels | None
    is_binary: bool = False

    def on_rows(self, model: CachedModel, y: Labels) -> ScoreOfRows:
        method = next((name for name in self.methods if hasattr(model, name)), self.methods[-1])
        if self.classes is not None and method != "predict":
            return self._on_class_scores(model, method, y)
        predicted = model.test_output(method)
        if self.is_binary:
            return self._on_arrays(self._binarised(y), self._binarised(predicted))
        return self._on_arrays(y, predicted)

    def weighted(self, weights: Floats) -> Scorer:
        _check_takes_weights(self.metric, self.name)
        return attrs.evolve(self, options=self.options | {"sample_weight": weights})

    @property
    def _function(self) -> Metric:
        return self.metric

    def _on_class_scores(self, model: CachedModel, method: str, y: Labels) -> ScoreOfRows:
        """Score probabilities or decision scores, where the model and `y` may each lack classes."""
        model_classes = np.asarray(getattr(model, "classes_", self.classes))
        classes = np.union1d(model_classes, y)
        scores = _column_per_class(model.test_output(method), method, model_classes, classes)
        if self.is_binary:
            return self._on_arrays(self._binarised(y), self._positive_column(scores, classes))
        if len(classes) == 2:
            return self._on_arrays(y, self._positive_column(scores, classes), classes)
        if self.metric in _AREAS_UNDER_CURVES and self.options.get("multi_class") != "ovo":
            return lambda rows: self._one_vs_rest(y[rows], scores[rows], classes)
        return self._on_arrays(y, scores, classes)

    def _on_arrays(self, y: Labels, output: Labels, classes: Labels | None = None) -> ScoreOfRows:
        """Call the metric, and tell it the `classes` of the output and the positive one if it takes them."""
        options = dict(self.options)
        if classes is not None and "labels" in _defaults(self.metric):
            options.setdefault("labels", classes)
        if self.pos_label is not None and "pos_label" in _defaults(self.metric):
            options["pos_label"] = self.pos_label
            if self.is_binary:
                options["pos_label"] = 1
        return lambda rows: (
            self.sign * self.metric(y[rows], output[rows], **options, **self._side_keyword(rows))
        )

    def _one_vs_rest(self, y: Labels, scores: Labels, classes: Labels) -> Any:
        """Average over the classes that `y` holds, since the others have no curve."""
        is_present = np.isin(classes, y)
        indicators = y[:, np.newaxis] == classes[is_present]
        options = {name: value for name, value in self.options.items() if name != "labels"}
        return self.sign * self.metric(indicators, scores[:, is_present], **options)

    def _binarised(self, labels: Labels) -> Labels:
        return np.asarray(labels == self.pos_label, dtype=int)

    def _positive_column(self, scores: Labels, classes: Labels) -> Labels:
        if self.pos_label is None:
            return scores[:, -1].copy()
        # A sum, so that it is 0 if neither the model nor the test rows have the positive class.
        return np.asarray(scores[:, classes == self.pos_label].sum(axis=1))


def read_scorer(scoring: Any, classes: Labels | None, target_y: Labels, pos_label: Hashable = None) -> Scorer:
    """Check a scorer, and adapt it to a task with these classes (None in a regression) and target labels."""
    if scoring is None and classes is None:
        scoring = "r2"
    elif scoring is None:
        scoring = "accuracy"
    _check_scoring(scoring)
    if classes is not None and pos_label is not None and pos_label not in classes.tolist():
        cure = choices(repr(pos_label), map(repr, classes.tolist()))
        raise DataError(f"pos_label={pos_label!r} is not a class of y. {cure}")

    scorer = _taken_apart(scoring, classes)
    if classes is None:
        return scorer
    if isinstance(scorer, MetricScorer):
        return _with_positive_class(scorer, classes, target_y, pos_label)
    if pos_label is not None:
        raise SchemeError("pos_label cannot reach a function of (model, X, y). Use make_scorer(metric).")
    return scorer


def is_metric_scorer(scoring: Any) -> bool:
    """Tell whether this is one of scikit-learn's scorers of a metric, as `make_scorer` returns."""
    return type(scoring) is type(metrics.get_scorer("accuracy"))


def _check_scoring(scoring: Any) -> None:
    if isinstance(scoring, str):
        names = metrics.get_scorer_names()
        if scoring not in names:
            raise SchemeError(f"There is no scorer {scoring!r}. {choices(scoring, names)}")
        return
    # A bare metric such as `f1_score` is a function, and so has a name. What `make_scorer` returns has none.
    is_from_metrics = getattr(scoring, "__module__", "").startswith("sklearn.metrics")
    is_bare_metric = is_from_metrics and hasattr(scoring, "__name__")
    if is_bare_metric or not callable(scoring):
        raise SchemeError(
            f"scoring must be one scorer: a name, make_scorer(metric), or a function of (model, X, y); "
            f"got {scoring!r:.80}."
        )


def _taken_apart(scoring: Any, classes: Labels | None) -> Scorer:
    """Return a `MetricScorer` for a scorer's name or for what `make_scorer` made, and else a `Scorer`.

    Only this function reads scikit-learn's private attributes. No public call tells a scorer's metric or
    options, and they decide whether it has a positive class and what to do about a missing class.
    """
    name = getattr(scoring, "__name__", "score")
    if isinstance(scoring, str):
        name = scoring
    scorer = metrics.get_scorer(scoring)
    if not is_metric_scorer(scorer):
        return Scorer(scoring, name)
    parts = vars(scorer)
    methods = parts["_response_method"]
    if isinstance(methods, str):
        methods = [methods]
    return MetricScorer(
        scoring,
        name,
        metric=parts["_score_func"],
        sign=parts["_sign"],
        options=parts["_kwargs"],
        methods=tuple(methods),
        classes=classes,
    )


def _with_positive_class(
    scorer: MetricScorer, classes: Labels, target_y: Labels, pos_label: Hashable
) -> MetricScorer:
    """Tell the scorer its positive class, if its metric has one, and whether to score that class alone."""
    if pos_label is None:
        pos_label = scorer.options.get("pos_label")
    n_target_classes = len(np.unique(target_y))
    can_be_binary = n_target_classes <= 2 or pos_label is not None

    if _is_for_two_classes(scorer):
        if not can_be_binary:
            raise SchemeError(
                f"The scorer {scorer.name!r} is for two classes, and the target has {n_target_classes}. "
                "Choose one that averages over classes, such as 'f1_macro' or 'roc_auc_ovr', or pass "
                "pos_label to score one class against the rest."
            )
        is_binary = True
    elif scorer.metric is metrics.average_precision_score and can_be_binary:
        is_binary = True
    elif len(classes) == 2 and _needs_pos_label(scorer, pos_label):
        is_binary = False  # Such as the Brier score, or a user's metric: it gets the labels as they are.
    else:
        return scorer

    if pos_label is None:
        pos_label = _default_pos_label(scorer.metric, classes, target_y)
    return attrs.evolve(scorer, pos_label=pos_label, is_binary=is_binary)


def _is_for_two_classes(scorer: MetricScorer) -> bool:
    if scorer.metric is metrics.roc_auc_score:
        return bool(scorer.options.get("multi_class", "raise") == "raise")
    return _average(scorer) == "binary" or getattr(scorer.metric, "__name__", "") in _LIKELIHOOD_RATIOS


def _needs_pos_label(scorer: MetricScorer, pos_label: Hashable) -> bool:
    """Tell whether a metric that can score any number of classes is to be told which of two is positive."""
    defaults = _defaults(scorer.metric)
    if "pos_label" not in defaults or _average(scorer) is not None:
        return False
    if pos_label is not None or defaults["pos_label"] is not None:
        return True
    # Given None, scikit-learn's metrics refuse text labels. A user's metric has its own way of choosing.
    return scorer.metric.__module__.startswith("sklearn.")


def _default_pos_label(metric: Metric, classes: Labels, target_y: Labels) -> Hashable:
    """Return the class that scikit-learn would take for positive, or if it has none, the target's rarer."""
    if len(classes) != 2:
        classes = np.unique(target_y)
    candidates: list[Hashable] = classes.tolist()
    defaults = _defaults(metric)
    if "pos_label" not in defaults:
        return candidates[-1]  # As in ROC AUC.
    conventional = defaults["pos_label"]
    if conventional is None:
        conventional = 1
    for label in candidates:
        if label == conventional:
            return label
    # Of two that are equally rare, the later.
    return min(reversed(candidates), key=lambda label: np.count_nonzero(target_y == label))


def _column_per_class(output: Labels, method: str, model_classes: Labels, classes: Labels) -> Labels:
    """Return a column for each of `classes`. Those that the model never saw rank below all the others."""
    if output.ndim == 1:  # The decision score of the second of two classes.
        output = np.column_stack([-output, output])
    lowest = 0
    if method != "predict_proba":
        lowest = output.min() - 1
    # Single precision is kept, since the log loss clips probabilities by their type's epsilon.
    dtype = np.promote_types(output.dtype, np.float32)
    complete = np.full((len(output), len(classes)), lowest, dtype)
    complete[:, np.searchsorted(classes, model_classes)] = output
    return complete


def _check_takes_weights(function: Metric, name: str) -> None:
    parameters = inspect.signature(function).parameters.values()
    if not any(each.name == "sample_weight" or each.kind is each.VAR_KEYWORD for each in parameters):
        raise SchemeError(
            f"The scorer {name!r} takes no sample_weight, and the rows to score have unequal weights. "
            "Give it that parameter, or choose another."
        )


def _side_parameter(function: Metric) -> inspect.Parameter | None:
    try:
        return inspect.signature(function).parameters.get("side")
    except ValueError:  # A compiled function may have no signature.
        return None


def _average(scorer: MetricScorer) -> Any:
    """Return how the metric averages over classes, or None if it has no such option."""
    return scorer.options.get("average", _defaults(scorer.metric).get("average"))


def _defaults(metric: Metric) -> dict[str, Any]:
    """Return the metric's options. Its first two parameters are the data, whatever they are called."""
    return {each.name: each.default for each in list(inspect.signature(metric).parameters.values())[2:]}
