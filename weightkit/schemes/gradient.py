"""Gradient boosting under the same rules. These compositions are ours, from no paper."""

import attrs

from weightkit import parts
from weightkit.rules import Clip, FineTune, GatedGapPenalty, LabelTrust, TargetUpweight
from weightkit.scheme import Scheme


def gradient_pooled(target_weight: float = 1.0) -> Scheme:
    """Ours, from no paper: plain gradient boosting on all rows, with each row's domain as a column.

    Parameters
    ----------
    target_weight : float above 0
        How many source rows one target row counts as.

    Examples
    --------
    >>> gradient_pooled(2.0).initial
    TargetWeight(weight=2.0)
    """
    return Scheme(
        initial=parts.TargetWeight(target_weight), trainer=parts.Weighted(effective_size=True)
    ).as_stagewise()


def gradient_fine_tuning(after: float = 0.75, share: float = 1.0) -> Scheme:
    """Ours, from no paper: gradient boosting on all rows, then on the target for the last rounds.

    Parameters
    ----------
    after : float between 0 and 1
        The fraction of the rounds that are pooled.
    share : float between 0 and 1
        The target's share of the weight in the others.
    """
    return gradient_pooled().with_rule("target", FineTune(after, share))


def gradient_gapboost(
    rho: float = -10.0, target_weight: float = 4.0, gamma_max: float | None = None
) -> Scheme:
    """Ours, from no paper: gapBoost's rules in gradient boosting, with the gap penalty gated on evidence.

    The paper's first rule, to minimise the weighted loss, is the gradient step itself. ``gap`` lowers the
    source rows on which the source's model and the target's differ, but only as far as the target rows show
    the source to be wrong, so it costs little on a good source. ``target`` raises the target rows, and
    ``clip`` caps the weights. Without the three it is `gradient_pooled`.

    Parameters
    ----------
    rho : float, at most 0
        The strength of the `GatedGapPenalty`.
    target_weight : float, at least 1
        How many source rows one target row counts as.
    gamma_max : float, optional
        The cap on a row's weight. The default is ``1/sqrt(n_T)``.

    Examples
    --------
    >>> list(gradient_gapboost().rules)
    ['gap', 'target', 'clip']
    """
    rules = {"gap": GatedGapPenalty(rho), "target": TargetUpweight(target_weight), "clip": Clip(gamma_max)}
    return attrs.evolve(gradient_pooled(), rules=rules)


def gradient_trust(target_weight: float = 1.0) -> Scheme:
    """Ours, from no paper: gradient boosting with each source row weighted by the trust in its label.

    The rule ``trust`` is a `LabelTrust`, which reads the side columns ``first_label`` and ``annotator`` if
    they are given. Without the rule it is `gradient_pooled`.

    Parameters
    ----------
    target_weight : float above 0
        How many fully trusted source rows one target row counts as.

    Examples
    --------
    >>> list(gradient_trust().rules)
    ['trust']
    """
    return gradient_pooled(target_weight).with_rule("trust", LabelTrust())
