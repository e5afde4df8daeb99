"""The schemes that an automatic estimator averages."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import attrs
import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.extmath import row_norms

from weightkit import parts, rules, schemes
from weightkit.core import Learner, Sample, SchemeError, Task
from weightkit.estimators.base import resolve_scheme
from weightkit.scheme import Scheme
from weightkit.utils.validation import numeric

Candidates: TypeAlias = Mapping[str, Scheme | str] | Iterable[Scheme | str]

TARGET_ONLY = "target_only"
FEWEST_ROWS = 5
"""With fewer target rows than this, held-out losses are too noisy to give a verdict or choose a penalty."""

_SHARES = {"classification": (0.3, 0.6, 0.9), "regression": (0.3, 0.9)}
_SMALL_TOTAL_VARIANCE = 3.0


def default_candidates(learner: Learner, sample: Sample) -> tuple[dict[str, Scheme], dict[str, float]]:
    """Return single fits from target-only to pooled, at several penalties, and each one's prior weight."""
    bases = {TARGET_ONLY: schemes.target_only(), "pooled": schemes.pooled()}
    bases |= {f"target share {share}": schemes.fixed_share(share) for share in _SHARES[sample.task]}
    if sample.task == "regression":
        bases["matched source"] = attrs.evolve(schemes.pooled(), initial=parts.MatchedSource())
    if len(sample.domains.source_names) > 1:
        bases["trusted sources"] = attrs.evolve(
            schemes.fixed_share(0.3),
            rules={"trust": rules.SourceTrust(), "hold": rules.HoldShares()},
            stop=parts.AfterRounds(2),
            combiner=parts.LastMember(),
        )
    has_enough_rows = len(sample.indices("target")) >= FEWEST_ROWS
    candidates, priors = {}, {}
    for factor in _penalty_factors(learner, sample) if has_enough_rows else (1,):
        for stem, base in bases.items():
            name = stem if factor == 1 else f"{stem}, penalty x{factor}"
            trainer = parts.Weighted(effective_size=has_enough_rows, scale=1 / factor)
            candidates[name] = attrs.evolve(base, trainer=trainer)
            priors[name] = _prior(base, factor, sample.task) if has_enough_rows else 1.0
    return candidates, priors


def _penalty_factors(learner: Learner, sample: Sample) -> tuple[float, ...]:
    """Standardised columns want more penalty than the usual default, and short rows, as of TF-IDF, less."""
    if not any(name.split("__")[-1] in ("C", "alpha") for name in learner.get_params()):
        return (1,)
    X = None if isinstance(learner, Pipeline) else numeric(sample.X)
    if X is None:
        return (1, 10, 0.1)
    variance = row_norms(X, squared=True).mean() - np.square(X.mean(axis=0)).sum()
    return (1, 0.1, 0.01) if variance < _SMALL_TOTAL_VARIANCE else (1, 10, 100)


def _prior(base: Scheme, penalty_factor: float, task: Task) -> float:
    """Classes lean to middling shares. Numbers, where one bad fit costs more, lean to plain target-only."""
    share = base.initial.share if isinstance(base.initial, parts.TargetShare) else 0.0
    if task == "classification":
        return 4.0 if 0 < share < 0.75 else 1.0
    return (10.0 if share == 1 else 1.0) * min(penalty_factor, 1 / penalty_factor)


def named_candidates(candidates: Candidates) -> dict[str, Scheme]:
    """Resolve the user's candidates, and add target-only if it is not among them."""
    if isinstance(candidates, str) or not isinstance(candidates, Iterable):
        raise SchemeError(
            f"candidates must be a list or a mapping of schemes; got {candidates!r:.80}. Wrap it in a list."
        )
    if not isinstance(candidates, Mapping):
        candidates = {
            each if isinstance(each, str) else f"candidate {n}": each for n, each in enumerate(candidates, 1)
        }
    named = {name: resolve_scheme(scheme) for name, scheme in candidates.items()}
    if named.get(TARGET_ONLY, schemes.target_only()) != schemes.target_only():
        raise SchemeError(f"The name {TARGET_ONLY!r} is kept for the plain baseline. Rename that candidate.")
    return named if schemes.target_only() in named.values() else {TARGET_ONLY: schemes.target_only(), **named}
