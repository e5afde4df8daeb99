"""The generalisation bounds of Wang, Mendez, Cai and Eaton (2019), term by term."""

from collections.abc import Hashable
from math import log, nextafter, sqrt
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.core import Floats, Task, check_number
from weightkit.diagnostics.discrepancy import estimate_discrepancy
from weightkit.diagnostics.gap import Gap, measure_gap, rounds_of
from weightkit.diagnostics.inputs import fitted_step, with_source
from weightkit.diagnostics.linear import ConvexLoss, LinearProblem
from weightkit.learners import Logistic

_RULE_OF_TERM = {
    "empirical loss": "1, minimise the weighted loss",
    "stability": "2, keep the weights balanced",
    "discrepancy": "3, prefer the target",
    "loss range": "4, keep the performance gap small",
}


@attrs.frozen(eq=False)
class Bound:
    """An upper bound that holds with probability ``1 − δ``.

    Attributes
    ----------
    name, quantity : str
        The result in the paper, and what it bounds.
    terms : DataFrame
        Each term's ``value``, and the ``rule`` that lowers it.
    trivial : float
        What the model h = 0 guarantees with no data at all.
    unmet : str or None
        The assumption of the result that does not hold, if there is one. The terms then bound nothing.
    """

    name: str
    quantity: str
    terms: pd.DataFrame
    trivial: float
    unmet: str | None = None

    @property
    def total(self) -> float:
        """The bound."""
        return float(self.terms["value"].sum())

    @property
    def vacuous(self) -> bool:
        """Whether the bound is no better than `trivial`."""
        return self.total >= self.trivial

    def __str__(self) -> str:
        if self.unmet:
            return f"{self.name} does not apply: {self.unmet}."
        lines = [f"{self.name}: {self.quantity} <= {self.total:.4g}"]
        rows = zip(self.terms.index, self.terms["value"], self.terms["rule"], strict=True)
        lines += [f"  {term:<15}{value:>11.4g}   rule {rule}" for term, value, rule in rows]
        if self.vacuous:
            lines.append(f"  Vacuous: the model h = 0 already guarantees {self.trivial:.4g}.")
        return "\n".join(lines)


@attrs.frozen(eq=False)
class Bounds:
    """The theory's results for one set of weights.

    Attributes
    ----------
    gap : Gap
        Its `norm_bound` is Lemma 1's H.
    norm : float
        ``‖h‖`` of the model fitted on both domains, which Lemma 1 holds below H.
    loss_bound : float
        Corollary 1's B, the largest loss of any model within H.
    discrepancy : float
        The Y-discrepancy that was used.
    target_loss, excess_loss : Bound
        Theorem 1 and Corollary 2. The corollary needs the triangle inequality, which only the absolute
        loss obeys; under another loss its `unmet` says so.
    """

    gap: Gap
    norm: float
    loss_bound: float
    discrepancy: float
    target_loss: Bound
    excess_loss: Bound

    def __str__(self) -> str:
        return (
            f"Lemma 1: norm {self.norm:.4g} <= {self.gap.norm_bound:.4g}, at a gap of {self.gap.total:.4g}\n"
            f"Corollary 1: every loss <= {self.loss_bound:.4g}\n{self.target_loss}\n{self.excess_loss}"
        )


def linear_bounds(
    X: Any,
    y: Any,
    *,
    sample_domain: Any,
    target_domain: Hashable = None,
    weights: Any = None,
    task: Task | None = None,
    loss: ConvexLoss | None = None,
    penalty: float | None = None,
    eta: float = 0.25,
    delta: float = 0.05,
    discrepancy: float | None = None,
) -> Bounds:
    """Evaluate Lemma 1, Corollaries 1 and 2 and Theorem 1 for the linear model under `weights`.

    At ordinary sizes and penalties the bounds are vacuous, and say so. Their use is in comparing the terms
    between two sets of weights. The other parameters are those of `performance_gap`.

    Parameters
    ----------
    delta : float strictly between 0 and 1
        The probability that a bound fails.
    discrepancy : float, optional
        The Y-discrepancy under `loss`. With two classes the default is the 0/1 estimate of `y_discrepancy`,
        a stand-in that can be too low. Otherwise it is B, the worst case.

    Notes
    -----
    The weights Γ sum to 1 over N independent rows, ``‖x‖ ≤ R``, the loss is ρ-Lipschitz, ``c = ρ²R²/λ``,
    and ∇ is the `performance_gap`.

    ```text
    Lemma 1      ‖h‖ ≤ H = sqrt( ∇ / (2λ(1 − 2η)) + (‖h_S‖² + ‖h_T‖²) / 2 )
    Corollary 1  B = 1 + R·H (hinge),  (Y + R·H)^q (ℓ_q loss, |y| ≤ Y),  ln(1 + exp(R·H)) (logistic)
    Theorem 1    target loss ≤ weighted loss + ε + ‖Γ_S‖₁·dist_Y,  with ε the smaller of
                   ‖Γ‖∞·c + (c·(‖Γ‖₂² + ‖Γ‖∞) + ‖Γ‖∞·B)·sqrt(N·ln(1/δ)/2)
                   2·‖Γ‖∞·‖Γ‖₂·c·sqrt(2N·ln(4/δ)) + ‖Γ‖₂·B·sqrt(ln(2/δ)/2)
    Corollary 2  target loss ≤ best possible + ε′ + 2·‖Γ_S‖₁·dist_Y,  with ε′ the smaller of
                   ‖Γ‖∞·c + (c·(‖Γ‖₂² + ‖Γ‖∞) + (‖Γ‖₂/√N + ‖Γ‖∞)·B)·sqrt(N·ln(4/δ)/2)
                   2·‖Γ‖∞·‖Γ‖₂·c·sqrt(2N·ln(8/δ)) + 2·‖Γ‖₂·B·sqrt(ln(4/δ)/2)
    ```

    The logistic case of Corollary 1 is ours. Corollary 2 needs the triangle inequality, so it applies to
    the absolute loss alone.

    Examples
    --------
    >>> from weightkit.datasets import make_shift
    >>> data = make_shift(random_state=0)
    >>> bounds = linear_bounds(data.X, data.y, sample_domain=data.sample_domain)
    >>> bounds.norm <= bounds.gap.norm_bound, bounds.target_loss.vacuous
    (True, True)
    """
    check_number("delta", delta, high=nextafter(1, 0), above=0)
    sample = with_source(X, y, sample_domain, target_domain, task)
    problem = LinearProblem.of(sample, loss, penalty, eta)
    shares = problem.shares(weights)
    gap, h = measure_gap(problem, shares), problem.solve(shares, sample.rows("all"), problem.penalty)
    B, c = _constants(problem, gap.norm_bound)
    if discrepancy is None:
        two_classes = sample.classes is not None and len(sample.classes) == 2
        discrepancy = estimate_discrepancy(problem.sample, Logistic(), 5, 0) if two_classes else B
    check_number("discrepancy", discrepancy, low=0)

    n, top, norm = sample.n_rows, float(shares.max()), float(np.linalg.norm(shares))
    shift = float(shares[sample.rows("source")].sum()) * discrepancy

    def epsilon(
        first_delta: float, second_delta: float, range_factors: tuple[float, float]
    ) -> dict[str, float]:
        """The smaller of the two forms of ε, split into its part in c and its part in B."""
        root = sqrt(n * log(1 / first_delta) / 2)
        forms = [
            (top * c + c * (norm**2 + top) * root, range_factors[0] * B * root),
            (
                2 * top * norm * c * sqrt(2 * n * log(4 / second_delta)),
                range_factors[1] * B * sqrt(log(2 / second_delta) / 2),
            ),
        ]
        return dict(zip(("stability", "loss range"), min(forms, key=sum), strict=True))

    theorem = {"empirical loss": float(shares @ problem.losses(h)), "discrepancy": shift}
    theorem |= epsilon(delta, delta, (top, norm))
    corollary = {"discrepancy": 2 * shift} | epsilon(delta / 4, delta / 2, (norm / sqrt(n) + top, 2 * norm))
    excess = _bound(problem, "Corollary 2", "target loss above the best possible", corollary)
    if problem.loss != "absolute":
        excess = attrs.evolve(
            excess, unmet=f"it needs the triangle inequality, which the {problem.loss} loss lacks"
        )
    return Bounds(
        gap=gap,
        norm=float(np.linalg.norm(h)),
        loss_bound=B,
        discrepancy=discrepancy,
        target_loss=_bound(problem, "Theorem 1", "target loss", theorem),
        excess_loss=excess,
    )


def ensemble_bound(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_domain: Any,
    loss: ConvexLoss | None = None,
    penalty: float | None = None,
    eta: float = 0.25,
    delta: float = 0.05,
) -> Bound:
    """Evaluate Proposition 1 for a booster fitted with ``keep_weights=True``, on the rows it was fitted on.

    ``target loss ≤ loss on T + 2·c·γ·sqrt(2·ln(4/δ)) + B·sqrt(ln(2/δ)/(2·n_T))``, with ``c = ρ²R²/λ`` and γ
    the largest target weight in any round. It is about the ensemble of the theory: a linear model fitted on
    each round's weights, averaged by the votes. The parameters are those of `linear_bounds`.
    """
    check_number("delta", delta, high=nextafter(1, 0), above=0)
    problem, weights = rounds_of(model, X, y, sample_domain, loss, penalty, eta)
    target = problem.sample.rows("target")
    votes = getattr(fitted_step(model), "estimator_weights_", np.zeros(0))
    members = [problem.solve(one_round, problem.sample.rows("all"), problem.penalty) for one_round in weights]
    member_weights = votes if votes.any() else None
    h: Floats = np.average(members, axis=0, weights=member_weights)
    constants = np.array([_constants(problem, measure_gap(problem, each).norm_bound) for each in weights])
    B, c = np.average(constants[:, 0], weights=member_weights), constants[:, 1].max()
    terms = {
        "empirical loss": float(problem.losses(h)[target].mean()),
        "stability": 2 * c * float(weights[:, target].max()) * sqrt(2 * log(4 / delta)),
        "loss range": B * sqrt(log(2 / delta) / (2 * target.sum())),
    }
    return _bound(problem, "Proposition 1", "the ensemble's target loss", terms)


def _constants(problem: LinearProblem, norm_bound: float) -> tuple[float, float]:
    """Return the paper's B, the largest loss, and ``c = ρ²R²/λ``."""
    B, lipschitz = problem.loss_bound(norm_bound)
    return B, (lipschitz * problem.radius) ** 2 / problem.penalty


def _bound(problem: LinearProblem, name: str, quantity: str, terms: dict[str, float]) -> Bound:
    rows = {term: (terms[term], rule) for term, rule in _RULE_OF_TERM.items() if term in terms}
    frame = pd.DataFrame.from_dict(rows, orient="index", columns=["value", "rule"])
    return Bound(name, quantity, frame, trivial=problem.loss_bound(0)[0])
