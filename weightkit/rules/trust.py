"""Weights from the model of wrong labels."""

from typing import Any, ClassVar

import attrs
import numpy as np

from weightkit.core import Floats, Indices, Level, Round, RowName, Sample, one_of
from weightkit.core.metrics import as_outputs
from weightkit.core.rule import scaled_logs
from weightkit.core.sample import ROW_NAMES
from weightkit.labels import Evidence, first_labels, label_posterior
from weightkit.labels.checks import picked_of
from weightkit.tables.encoding.encoder import TableEncoder
from weightkit.tables.silence import silenced

_LEAST_TRUST = 1e-12
_SEED = 0  # It only draws the features that approximate a kernel.


@attrs.frozen
class LabelTrust(Level):
    """Weigh each source row by the trust in its label, under the model of wrong labels.

    It is ours, from no paper. The level is ``log(trust)``, computed before the first round. Trust is the
    probability that the label is right; for a number it is ``1 / (1 + z²)``, where z is the expected error
    over the usual distance of a label from its model. A target row's trust is 1.

    The evidence is the learner's out-of-fold outputs on the source, the other answers for a row's item, and
    the optional side columns ``annotator``, ``item``, ``confidence`` and ``picked``, as in `audit`. The side
    column ``first_label`` is what a target row's label was before it was checked. A weight falls only as far
    as those pairs bear out, each held out in turn. Without them it falls only if the source's labels fit a
    model of the target clearly worse than the target's own. Other doubt lowers it by at most 1%.

    Its memory has each row's ``trust``, and the out-of-fold ``outputs``.

    Examples
    --------
    >>> import weightkit as wk
    >>> X = np.random.default_rng(0).normal(size=(400, 2))
    >>> truth, row = X[:, 0] > 0, np.arange(400)
    >>> first = truth ^ (row % 5 == 0)
    >>> y, domain = np.where(row < 50, truth, first), np.where(row < 50, "target", "source")
    >>> scheme = wk.Scheme([LabelTrust()])
    >>> loop = wk.Reweighter(scheme, X, y, sample_domain=domain, side={"first_label": first}, n_rounds=1)
    >>> bool(loop.weights[y != truth].mean() < 0.5 < loop.weights[y == truth].mean())
    True
    """

    fixed: ClassVar[bool] = True
    default_name: ClassVar[str] = "trust"

    on: RowName = attrs.field(default="source", kw_only=True, validator=one_of(*ROW_NAMES))

    def remember(self, round: Round, memory: None) -> dict[str, Floats]:
        sample = round.sample
        if not sample.sources:
            return {"trust": np.ones(sample.n_rows)}
        fit = round.out_of_fold("source")
        outputs = fit.predictions if sample.classes is None else fit.probabilities
        return {"trust": _trust(sample, outputs, sample.indices("target")), "outputs": outputs}

    def log_level(self, round: Round, memory: dict[str, Floats]) -> Floats:
        return np.log(memory["trust"])

    def unlearn(self, rows: Indices, round: Round, state: Any) -> Floats | float:
        """Return the change to the log-weights that undoes what the checks of `rows` have taught."""
        sample, memory = round.sample, self.memory_in(state)
        if memory is None or "outputs" not in memory:
            return 0.0
        trust = _trust(sample, memory["outputs"], np.setdiff1d(sample.indices("target"), rows))
        return scaled_logs(self, np.log(trust / memory["trust"]), round)


def with_first_labels(sample: Sample) -> Sample:
    """Return the sample with a ``first_label`` that is `y` on the source, and as given on the target."""
    is_target = sample.domains.is_target
    first = sample.y.astype(object)
    first[is_target] = None
    if "first_label" in sample.side:
        labels, has_first = first_labels(sample)
        first[is_target & has_first] = labels[is_target & has_first]
    return attrs.evolve(sample, side={**sample.side, "first_label": first})


def _trust(sample: Sample, outputs: Floats, checked: Indices) -> Floats:
    """Return the trust in each row's `y`, given the true labels of the `checked` rows alone."""
    X = sample.X
    has_columns = (np.ndim(X[0]) == 1) if isinstance(X, list | tuple) else len(X.shape) == 2
    features = silenced(TableEncoder()).fit(X).encode(X) if has_columns else None
    evidence = Evidence.of(with_first_labels(sample), outputs, features, _SEED)
    truth, picked = as_outputs(sample)[checked], picked_of(sample)
    trust = label_posterior(evidence, checked, truth, _SEED, picked=picked).trust
    return np.where(sample.domains.is_target, 1.0, np.maximum(trust, _LEAST_TRUST))
