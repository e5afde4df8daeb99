"""A Bayesian linear model whose prior scales are averaged by their evidence."""

from collections.abc import Sequence

import attrs
import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, log_expit, softmax

from weightkit.core import Floats, Indices

_MAX_EVIDENCE_ROWS = 400  # The time to compute the evidence grows with the cube of the rows.
_MAX_NEWTON_STEPS = 25
_LEAST_GAIN = 0.02  # In log probability. Newton's method stops after a step that gains less.
_LEAST_FREEDOM = 1e-9  # Keeps a leverage of 1 from dividing by 0.


@attrs.frozen(eq=False)
class Prior:
    """One normal prior for the coefficients: their means, a variance for each block, and its probability."""

    mean: Floats
    variances: Floats
    probability: float


@attrs.frozen(eq=False)
class Problem:
    """Features in blocks, labels and row weights. Labels are 0 or 1 if `logistic`, and otherwise numbers.

    In regression the noise's variance is estimated, and the prior variances are multiples of it.
    """

    features: Floats
    blocks: Indices
    y: Floats
    weights: Floats
    logistic: bool

    def take(self, rows: Indices) -> "Problem":
        return Problem(self.features[rows], self.blocks, self.y[rows], self.weights[rows], self.logistic)

    @property
    def max_newton_steps(self) -> int:
        """One step solves a least-squares problem."""
        if self.logistic:
            return _MAX_NEWTON_STEPS
        return 1

    def newton_targets(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return the labels and the weights of the least-squares problem that is Newton's step."""
        if not self.logistic:
            return self.y, self.weights
        probabilities = expit(scores)
        curvature = probabilities * (1 - probabilities) + 1e-9
        return scores + (self.y - probabilities) / curvature, self.weights * curvature

    def loss(self, scores: Floats) -> float:
        if self.logistic:
            return -float(self.weights @ log_expit((2 * self.y - 1) * scores))
        return float(self.weights @ (self.y - scores) ** 2 / 2)


@attrs.frozen(eq=False)
class Posterior:
    """A mixture of normal distributions of the coefficients: Laplace's approximation under each prior."""

    problem: Problem
    priors: Sequence[Prior]
    probabilities: Floats
    modes: Floats

    @property
    def mean(self) -> Floats:
        """The mean of the coefficients."""
        return self.probabilities @ self.modes

    def left_out_scores(self, units: Indices) -> Floats:
        """Return the score that each row would get, to first order, from a fit without the rows of its unit.

        With H the unit's block of the hat matrix, its residuals r become ``(I − H)⁻¹ r``.
        """
        problem = self.problem
        scores = problem.features @ self.mean
        labels, weights = problem.newton_targets(scores)
        roots = np.sqrt(weights)
        variances = self.priors[int(self.probabilities.argmax())].variances[problem.blocks]
        whitened = roots[:, np.newaxis] * problem.features * np.sqrt(variances)
        gain = _gain(whitened)
        residuals = roots * (labels - scores)
        left_out = residuals / np.maximum(1 - (whitened * gain).sum(axis=1), _LEAST_FREEDOM)
        for unit in np.flatnonzero(np.bincount(units) > 1):
            rows = np.flatnonzero(units == unit)
            hat = whitened[rows] @ gain[rows].T
            left_out[rows] = np.linalg.solve((1 + _LEAST_FREEDOM) * np.eye(len(rows)) - hat, residuals[rows])
        return np.asarray(labels - left_out / roots)


def _gain(features: Floats) -> Floats:
    """Return ``A (AᵀA + I)⁻¹`` for the features A, by way of the smaller of their two Gram matrices."""
    n_rows, n_features = features.shape
    if n_rows < n_features:
        return np.asarray(np.linalg.solve(features @ features.T + np.eye(n_rows), features))
    return np.asarray(np.linalg.solve(features.T @ features + np.eye(n_features), features.T).T)


def fit_posteriors(
    problems: Sequence[Problem], priors: Sequence[Sequence[Prior]], seed: int
) -> list[Posterior]:
    """Return each problem's posterior.

    There is one problem per class, all on the same rows, and their k-th priors are weighed by their joint
    evidence. With many rows, a random few hundred choose one prior, which is then fitted on all.
    """
    n_rows = len(problems[0].y)
    pairs = list(zip(problems, priors, strict=True))
    evidence = np.log([prior.probability for prior in priors[0]])
    modes = [np.array([prior.mean for prior in some]) for some in priors]
    rows = np.sort(np.random.default_rng(seed).permutation(n_rows)[:_MAX_EVIDENCE_ROWS])
    if n_rows > 0:  # With none, the posterior is the prior.
        for index, (problem, some) in enumerate(pairs):
            modes[index], own_evidence = _fit_each(problem.take(rows), some)
            evidence += own_evidence
    if len(rows) == n_rows:
        return [Posterior(*pair, softmax(evidence), own) for pair, own in zip(pairs, modes, strict=True)]
    best = int(evidence.argmax())
    return [
        Posterior(problem, [some[best]], np.ones(1), _fit_primal(problem, some[best])[np.newaxis])
        for problem, some in pairs
    ]


def posterior_means(problems: Sequence[Problem], priors: Sequence[Sequence[Prior]], seed: int) -> Floats:
    """Return each problem's coefficients, averaged over its priors; shape (n_problems, n_features)."""
    return np.array([posterior.mean for posterior in fit_posteriors(problems, priors, seed)])


def _fit_each(problem: Problem, priors: Sequence[Prior]) -> tuple[Floats, Floats]:
    """Return the posterior mode under each prior, and the log evidence by Laplace's approximation."""
    n_rows = len(problem.y)
    blocks = (problem.features[:, problem.blocks == block] for block in range(len(priors[0].variances)))
    kernels = np.array([block @ block.T for block in blocks])
    coefs, evidence = [], []
    scores = np.zeros(n_rows)  # Newton's method starts from the previous prior's mode, which is near.
    for prior in priors:
        kernel = np.tensordot(prior.variances, kernels, 1)
        offset = problem.features @ prior.mean
        dual = np.zeros(n_rows)  # One coefficient per row: the scores are offset + kernel @ dual.
        objective = problem.loss(offset)
        for n_steps in range(problem.max_newton_steps):
            labels, weights = problem.newton_targets(scores)
            root = np.sqrt(weights)
            factor = cho_factor(kernel * np.outer(root, root) + np.eye(n_rows), check_finite=False)
            step = root * cho_solve(factor, root * (labels - offset), check_finite=False) - dual
            for _ in range(_MAX_NEWTON_STEPS):  # Halve the step until the objective does not rise.
                change = kernel @ (dual + step)
                proposed = problem.loss(offset + change) + (dual + step) @ change / 2
                if proposed <= objective:
                    break
                step /= 2
            has_converged = n_steps > 0 and objective - proposed < _LEAST_GAIN
            objective = proposed
            dual = dual + step
            scores = offset + change
            if has_converged:
                break
        misfit = objective
        if not problem.logistic:  # The noise's variance is set to its best value.
            misfit = n_rows / 2 * np.log(objective + 1e-30)
        evidence.append(-misfit - np.log(np.diag(factor[0])).sum())
        coefs.append(prior.mean + prior.variances[problem.blocks] * (dual @ problem.features))
    return np.array(coefs), np.array(evidence)


def _fit_primal(problem: Problem, prior: Prior) -> Floats:
    """Return the posterior mode, in time linear in the rows."""
    features, precision = problem.features, 1 / prior.variances[problem.blocks]

    def objective(change: Floats) -> float:
        return problem.loss(features @ (prior.mean + change)) + float(precision @ change**2) / 2

    change = np.zeros(len(precision))
    for _ in range(problem.max_newton_steps):
        labels, weights = problem.newton_targets(features @ (prior.mean + change))
        weighted, start = features.T * weights, objective(change)
        curvature = weighted @ features + np.diag(precision)
        step = np.linalg.solve(curvature, weighted @ (labels - features @ prior.mean)) - change
        while objective(change + step) > start + 1e-6:
            step /= 2
        change += step
        if start - objective(change) < _LEAST_GAIN:
            break
    return prior.mean + change
