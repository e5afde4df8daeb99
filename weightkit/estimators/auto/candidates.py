"""The schemes that an automatic estimator averages."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import attrs

from weightkit import parts, rules, schemes
from weightkit.core import Learner, Sample, SchemeError
from weightkit.estimators.base import resolve_scheme
from weightkit.scheme import Scheme

Candidates: TypeAlias = Mapping[str, Scheme | str] | Iterable[Scheme | str]

TARGET_ONLY = "target_only"
_SHARES = (0.3, 0.6, 0.9)
_SHARE_WITH_TRUST = 0.3
_PENALTY_FACTORS = (1, 10, 100)


def default_candidates(learner: Learner, sample: Sample) -> dict[str, Scheme]:
    """Return single fits from target-only to pooled, at three penalties if the learner has one."""
    bases = {TARGET_ONLY: schemes.target_only(), "pooled": schemes.pooled()}
    bases |= {f"target share {share}": schemes.fixed_share(share) for share in _SHARES}
    if len(sample.domains.source_names) > 1:
        bases["trusted sources"] = attrs.evolve(
            schemes.fixed_share(_SHARE_WITH_TRUST),
            rules={"trust": rules.SourceTrust(), "hold": rules.HoldShares()},
            stop=parts.AfterRounds(2),
            combiner=parts.LastMember(),
        )
    is_penalised = any(name.split("__")[-1] in ("C", "alpha") for name in learner.get_params())
    return {
        name if factor == 1 else f"{name}, penalty x{factor}": attrs.evolve(
            base, trainer=parts.Weighted(effective_size=True, scale=1 / factor)
        )
        for factor in (_PENALTY_FACTORS if is_penalised else (1,))
        for name, base in bases.items()
    }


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
