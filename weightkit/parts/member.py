"""Parts for the `member` slot: which fit joins the ensemble."""

import attrs

from weightkit.core import Fit, Round


@attrs.frozen
class JointFit:
    """Take the learner fitted on all rows."""

    def choose(self, round: Round) -> Fit:
        return round.fit("all")


@attrs.frozen
class BestSource:
    """Fit each source together with the target, and take the fit with the lowest error on the target.

    A tie goes to the source that holds the most weight. In a regression the error is the squared residual,
    since losses scaled fit by fit cannot be compared.
    """

    def choose(self, round: Round) -> Fit:
        sample = round.sample
        sources = sorted(sample.sources, key=lambda source: -round.weights[source].sum())
        candidates = [round.fit(sample.with_target(source)) for source in sources] or [round.fit("all")]

        def target_error(fit: Fit) -> float:
            if sample.task == "classification":
                return round.mean(fit.loss_on("target"), "target")
            residuals = fit.predictions_on("target") - sample.y[sample.indices("target")]
            return round.mean(residuals**2, "target")

        return min(candidates, key=target_error)
