"""Opening an automatic estimator whose average or candidates were stored in an earlier shape."""

from typing import Any

from weightkit.estimators.auto.average import Average, Term
from weightkit.estimators.auto.calibration import Sharpening
from weightkit.registry.candidate import Candidate

_SHARPNESSES_OF_VERSION_1 = (1.0, 3.0, 9.0)


def upgrade(state: dict[str, Any], version: int) -> None:
    """Rewrite a state of `version` as one of the next."""
    if version == 1 and "_average" in state:
        terms = []
        for model, old, weights in state["_average"]:
            sharpening = Sharpening(old.log_trained, old.log_expected, _SHARPNESSES_OF_VERSION_1)
            terms.append(Term(model, is_encoded=False, sharpening=sharpening, weights=weights))
        state["_average"] = Average(terms, state.get("classes_"))
        state.update(estimator_candidates_={}, _importances=None, _errors=None)
    if version == 4 and "estimator_candidates_" in state:
        # Bare schemes had a mapping of their own, which held no priors.
        bare = {name: Candidate(scheme) for name, scheme in state["candidates_"].items()}
        state["candidates_"] = bare | state.pop("estimator_candidates_")
