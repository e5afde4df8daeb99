"""Fitting a scorer to a task's labels, so that it works on test rows that lack a class."""

import inspect
from collections.abc import Callable, Hashable
from functools import partial, wraps
from typing import Any, TypeAlias

import attrs
import numpy as np
from sklearn import metrics

from weightkit.core import DataError, Features, Floats, Indices, Labels, Learner, SchemeError, take_rows
from weightkit.core.errors import choices

Scoring: TypeAlias = str | Callable[[Learner, Features, Labels], float]
Metric: TypeAlias = Callable[..., Any]

_OUTPUTS = ("predict", "predict_proba", "predict_log_proba", "decision_function")
_RANKING = (metrics.roc_auc_score, metrics.average_precision_score)
_RATIOS = ("positive_likelihood_ratio", "negative_likelihood_ratio")


class CachedModel:
    """Stands in for a fitted model, and predicts the test rows once however often they are scored."""

    def __init__(self, model: Learner, X: Features) -> None:
        self._model, self._X = model, X
        self._subset: tuple[Features, Indices | slice] = X, slice(None)
        self.cached_outputs: dict[str, Labels] = {}

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._model)

    def test_output(self, method: str) -> Labels:
        """Return what one of the model's methods gives on all the test rows."""
        if method not in self.cached_outputs:
            self.cached_outputs[method] = np.asarray(getattr(self._model, method)(self._X))
        return self.cached_outputs[method]

    def test_rows(self, rows: Indices | slice) -> Features:
        """Return these test rows, and recognise them when a scorer hands them back."""
        self._subset = (self._X if isinstance(rows, slice) else take_rows(self._X, rows)), rows
        return self._subset[0]

    def __getitem__(self, step: Any) -> Any:
        return self._model[step]

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._model, name)
        if name not in _OUTPUTS:
            return attribute

        @wraps(attribute)
        def cached(X: Features, **options: Any) -> Any:
            known, rows = self._subset
            is_known = X is known and not options
            return self.test_output(name)[rows].copy() if is_known else attribute(X, **options)

        return cached


@attrs.frozen(eq=False)
class Scorer:
    """Any function of (model, X, y), called as it is."""

    scoring: Any
    name: str
    pos_label: Hashable = attrs.field(default=None, kw_only=True)

    def on_rows(self, model: CachedModel, y: Labels) -> Callable[[Indices | slice], Any]:
        """Return the function that scores a subset of the test rows."""
        return lambda rows: self.scoring(model, model.test_rows(rows), y[rows])

    def weighted(self, weights: Floats) -> "Scorer":
        """Return the scorer of all the test rows at once, given their weights."""
        _check_takes_weights(self.scoring, self.name)
        return attrs.evolve(self, scoring=partial(self.scoring, sample_weight=weights))


@attrs.frozen(eq=False)
class MetricScorer(Scorer):
    """A scikit-learn scorer taken apart, so that it can be told the classes and the positive one.

    Attributes
    ----------
    methods : tuple of str
        The model's methods that can feed the metric; the first that the model has is used.
    classes : ndarray or None
        Those of all the task's rows, of which a model or the test rows may lack some.
    is_binary : bool
        Whether the metric is of one class, `pos_label`, against the rest.
    """

    metric: Metric
    sign: int
    options: dict[str, Any]
    methods: tuple[str, ...]
    classes: Labels | None
    is_binary: bool = False

    def on_rows(self, model: CachedModel, y: Labels) -> Callable[[Indices | slice], Any]:
        method = next((name for name in self.methods if hasattr(model, name)), self.methods[-1])
        output, options = model.test_output(method), dict(self.options)
        if self.classes is not None and method != "predict":
            known = np.asarray(getattr(model, "classes_", self.classes))
            classes = np.union1d(known, y)
            output = _column_per_class(output, method, known, classes)
            if self.is_binary or len(classes) == 2:
                positive = classes[-1] if self.pos_label is None else self.pos_label
                output = output[:, classes == positive].sum(axis=1)
                y = (y == positive).astype(int) if self.is_binary else y
            elif self.metric in _RANKING and options.get("multi_class") != "ovo":
                return lambda rows: self.sign * self._one_vs_rest(y[rows], output[rows], classes)
            if "labels" in _defaults(self.metric) and not self.is_binary:
                options.setdefault("labels", classes)
        elif self.is_binary:
            y, output = (y == self.pos_label).astype(int), (output == self.pos_label).astype(int)
        if self.pos_label is not None and "pos_label" in _defaults(self.metric):
            options["pos_label"] = 1 if self.is_binary else self.pos_label
        return lambda rows: self.sign * self.metric(y[rows], output[rows], **options)

    def weighted(self, weights: Floats) -> Scorer:
        _check_takes_weights(self.metric, self.name)
        return attrs.evolve(self, options=self.options | {"sample_weight": weights})

    def _one_vs_rest(self, y: Labels, output: Labels, classes: Labels) -> Any:
        """Average over the classes that the test rows hold, since the others have no curve."""
        present = np.isin(classes, y)
        options = {name: value for name, value in self.options.items() if name != "labels"}
        return self.metric(y[:, np.newaxis] == classes[present], output[:, present], **options)


def read_scorer(scoring: Any, classes: Labels | None, target_y: Labels, pos_label: Hashable = None) -> Scorer:
    """Check a scorer, and fit it to a task with these classes (None in a regression) and target labels."""
    if scoring is None:
        scoring = "r2" if classes is None else "accuracy"
    names = metrics.get_scorer_names()
    if isinstance(scoring, str) and scoring not in names:
        raise SchemeError(f"There is no scorer {scoring!r}. {choices(scoring, names)}")
    is_from_metrics = getattr(scoring, "__module__", "").startswith("sklearn.metrics")
    is_metric = is_from_metrics and hasattr(scoring, "__name__")  # A function, where a scorer is an object.
    if not (isinstance(scoring, str) or callable(scoring)) or is_metric:
        raise SchemeError(
            f"scoring must be one scorer: a name, make_scorer(metric), or a function of (model, X, y); "
            f"got {scoring!r:.80}."
        )
    if classes is not None and pos_label is not None and pos_label not in classes.tolist():
        cure = choices(repr(pos_label), map(repr, classes.tolist()))
        raise DataError(f"pos_label={pos_label!r} is not a class of y. {cure}")
    name = scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "score")
    scorer = metrics.get_scorer(scoring)
    if type(scorer) is not type(metrics.get_scorer("accuracy")):
        if pos_label is not None and classes is not None:
            raise SchemeError("pos_label cannot reach a function of (model, X, y). Use make_scorer(metric).")
        return Scorer(scoring, name)
    # scikit-learn has no public way to read a scorer's parts, or to call it with other options.
    metric, sign, options, methods = (
        vars(scorer)[part] for part in ("_score_func", "_sign", "_kwargs", "_response_method")
    )
    methods = (methods,) if isinstance(methods, str) else tuple(methods)
    found = MetricScorer(scoring, name, metric, sign, options, methods, classes)
    return found if classes is None else _with_positive_class(found, classes, target_y, pos_label)


def _with_positive_class(
    scorer: MetricScorer, classes: Labels, target_y: Labels, pos_label: Hashable
) -> MetricScorer:
    """Tell the scorer its positive class, if its metric has one, and whether to score that class alone."""
    metric, options, defaults = scorer.metric, scorer.options, _defaults(scorer.metric)
    pos_label = options.get("pos_label") if pos_label is None else pos_label
    labels, counts = np.unique(target_y, return_counts=True)
    average = options.get("average", defaults.get("average"))
    only_binary = (
        average == "binary"
        or getattr(metric, "__name__", "") in _RATIOS
        or (metric is metrics.roc_auc_score and options.get("multi_class", "raise") == "raise")
    )
    is_binary = only_binary or (
        metric is metrics.average_precision_score and (len(labels) <= 2 or pos_label is not None)
    )
    if only_binary and len(labels) > 2 and pos_label is None:
        raise SchemeError(
            f"The scorer {scorer.name!r} is for two classes, and the target has {len(labels)}. Choose one "
            "that averages over classes, such as 'f1_macro' or 'roc_auc_ovr', or pass pos_label to score one "
            "class against the rest."
        )
    usual = defaults.get("pos_label")
    # A user's metric whose pos_label defaults to None has its own way of choosing.
    needs_one = "pos_label" in defaults and (
        usual is not None or pos_label is not None or metric.__module__.startswith("sklearn.")
    )
    if not (is_binary or (needs_one and len(classes) == 2 and average is None)):
        return scorer
    if pos_label is None:
        pair = (classes if len(classes) == 2 else labels).tolist()
        sizes = dict(zip(labels.tolist(), counts, strict=True))
        rarer = min(reversed(pair), key=lambda label: sizes.get(label, 0))
        # scikit-learn's choice stands wherever it has one.
        named = next((label for label in pair if label == (1 if usual is None else usual)), rarer)
        pos_label = named if "pos_label" in defaults else pair[-1]
    return attrs.evolve(scorer, pos_label=pos_label, is_binary=is_binary)


def _column_per_class(output: Labels, method: str, known: Labels, classes: Labels) -> Labels:
    """Return a column for each of `classes`, with the least possible value for those the model never saw."""
    if output.ndim == 1:
        output = np.column_stack([-output, output])
    complete = np.full((len(output), len(classes)), 0 if method == "predict_proba" else output.min() - 1)
    complete = complete.astype(np.promote_types(output.dtype, np.float32))
    complete[:, np.searchsorted(classes, known)] = output
    return complete


def _check_takes_weights(function: Metric, name: str) -> None:
    parameters = inspect.signature(function).parameters.values()
    if not any(each.name == "sample_weight" or each.kind is each.VAR_KEYWORD for each in parameters):
        raise SchemeError(
            f"The scorer {name!r} takes no sample_weight, and the rows to score have unequal weights. "
            "Give it that parameter, or choose another."
        )


def _defaults(metric: Metric) -> dict[str, Any]:
    """Return the metric's options. Its first two parameters are the data, whatever they are called."""
    return {each.name: each.default for each in list(inspect.signature(metric).parameters.values())[2:]}
