"""The correction that the target rows make to a source model's outputs."""

from itertools import product
from typing import Self

import attrs
import numpy as np
from scipy.special import expit, logit

from weightkit.core import Floats
from weightkit.learners.bayesian_linear import Prior, Problem, posterior_means
from weightkit.learners.smooth_features import N_WAVES, SmoothFeatures

_SLOPES = {1.0: 0.9, 0.0: 0.1}  # The slope's prior mean, and the probability of that.
_SLOPE_DEVIATION = 0.25
_LINEAR_VARIANCES = (0.02, 0.3, 3.0, 30.0)
_SMOOTH_VARIANCES = (0.02, 0.3, 3.0, 30.0)
_LEAST_PROBABILITY = 0.002
_ROWS_FOR_SPREAD = 5
_WIDEST_SOURCE = 3.0


@attrs.frozen(eq=False)
class Correction:
    """``intercept + slope·source + disagreement terms + linear term + smooth term``.

    In a classification that is the log-odds of each class against the rest.

    Attributes
    ----------
    coef : ndarray of shape (n_scores, n_features)
    centres : ndarray of shape (n_scores, n_features)
        The features' means on the target rows.
    levels : ndarray of shape (n_scores,)
        What the scores are measured from.
    unit : float
        The scale of a regression's labels.
    source_share : float
        The source model's part in the variation of the scores on the target rows; 0 if its slope is not
        positive.
    source_scale, source_shift : float
        Bring a regression's source outputs near the labels, if they lie on a far larger scale.
    """

    features: SmoothFeatures
    coef: Floats
    centres: Floats
    levels: Floats
    unit: float
    is_classifier: bool
    source_share: float
    source_scale: float = 1.0
    source_shift: float = 0.0

    @classmethod
    def fit(
        cls, X: Floats, outputs: Floats, truth: Floats, mass: Floats, importances: Floats | None, seed: int
    ) -> Self:
        """Fit to `truth`, given the `outputs` of any number of source models along the first axis."""
        is_classifier, has_source = truth.ndim == 2, len(outputs) > 0
        scale, shift = 1.0, 0.0
        if has_source and not is_classifier:
            scale, shift = _towards_labels(outputs, truth, mass)
        outputs = scale * outputs + shift
        features = SmoothFeatures.fit(X, importances, seed)
        smooth = features.transform(X)
        labels = _scored_columns(truth).T
        unit = 1.0 if is_classifier else float(np.abs(truth - truth[0]).max() or abs(truth[0]) or 1.0)
        # Each block has a prior variance: the intercept, the source terms, the columns and the waves.
        blocks = np.repeat(np.arange(4), [1, 1 + len(outputs), X.shape[1], N_WAVES])
        problems, priors, centres, levels = [], [], [], []
        for y, scores in zip(labels / unit, _source_scores(outputs, unit), strict=True):
            design = np.hstack([_source_terms(scores), smooth])
            centre = np.average(design, axis=0, weights=mass) * (blocks > 0)
            mean_source_score = centre[1]
            if is_classifier:
                level = 0.0
                problems.append(Problem(design - centre, blocks, y, mass, logistic=True))
                priors.append(_priors(len(blocks), mean_source_score, None, has_source=has_source))
            else:
                level = mean_source_score if has_source else np.average(y, weights=mass)
                problems.append(
                    Problem(design - centre, blocks, y - level, mass / mass.mean(), logistic=False)
                )
                noise = [np.var(y - slope * design[:, 1]) + 1e-6 for slope in _SLOPES]
                priors.append(_priors(len(blocks), 0.0, noise, has_source=has_source))
            centres.append(centre)
            levels.append(level)
        coef = posterior_means(problems, priors, seed)
        share = _source_share(problems, coef) if has_source else 0.0
        return cls(
            features, coef, np.array(centres), np.array(levels), unit, is_classifier, share, scale, shift
        )

    def __call__(self, X: Floats, outputs: Floats) -> Floats:
        """Return the corrected probabilities or numbers."""
        outputs = self.source_scale * outputs + self.source_shift
        n_source_terms = 2 + len(outputs)
        smooth = self.features.transform(X, single_precision=self.is_classifier)
        scores = smooth @ self.coef[:, n_source_terms:].T
        scores += self.levels - (self.centres * self.coef).sum(axis=1)
        for column, source_scores in enumerate(_source_scores(outputs, self.unit)):
            scores[:, column] += _source_terms(source_scores) @ self.coef[column, :n_source_terms]
        if not self.is_classifier:
            return np.asarray(self.unit * scores[:, 0])
        odds = expit(np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores) + 1e-300
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _towards_labels(outputs: Floats, truth: Floats, mass: Floats) -> tuple[float, float]:
    """Return the factor and shift that give far wider outputs the labels' spread and mean; else 1 and 0.

    The priors of the slope and the intercept presume that both are on one scale.
    """
    sides = np.array([outputs.mean(axis=0), truth])
    means = np.average(sides, axis=1, weights=mass)
    centred = sides - means[:, np.newaxis]
    source_spread, spread = np.average(np.abs(centred), axis=1, weights=mass)
    if len(truth) < _ROWS_FOR_SPREAD or not 0 < _WIDEST_SOURCE * spread < source_spread:
        return 1.0, 0.0
    scale = np.copysign(spread / source_spread, mass @ (centred[0] / source_spread * centred[1]))
    return float(scale), float(means[1] - scale * means[0])


def _scored_columns(outputs: Floats) -> Floats:
    """Give numbers a last axis, and keep the second of two classes alone."""
    if outputs.ndim == 1:
        return outputs[:, np.newaxis]
    return outputs[:, 1:] if outputs.shape[1] == 2 else outputs


def _source_scores(outputs: Floats, unit: float) -> Floats:
    """Return numbers or log-odds, shape (n_scores, n_rows, n_source_models)."""
    if outputs.ndim == 2:
        return outputs.T[np.newaxis] / unit
    kept = outputs[..., 1:] if outputs.shape[2] == 2 else outputs
    return np.asarray(logit(kept.T.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)))


def _source_terms(scores: Floats) -> Floats:
    """Return the intercept's column, the source models' mean, and each model's difference from the mean."""
    mean = scores.sum(axis=1, keepdims=True) / max(scores.shape[1], 1)
    return np.hstack([np.ones_like(mean), mean, scores - mean])


def _priors(n_features: int, intercept: float, noise: list[float] | None, *, has_source: bool) -> list[Prior]:
    """List the priors. `noise` holds, in a regression, the variance of the residuals at each slope."""
    priors = []
    for index, (slope, probability) in enumerate(_SLOPES.items()):
        if slope and not has_source:
            continue
        mean = np.zeros(n_features)
        mean[:2] = slope * intercept, slope
        for linear, smooth in product(_LINEAR_VARIANCES, _SMOOTH_VARIANCES):
            noise_variance = 1.0 if noise is None else noise[index] / (1 + linear + smooth / 2)
            vague = 4.0 if noise is None else 1000.0  # Of an intercept that the source says nothing about.
            variances = [1.5 if slope else vague, _SLOPE_DEVIATION**2 / noise_variance, linear, smooth]
            priors.append(Prior(mean, np.array(variances), probability))
    return priors


def _source_share(problems: list[Problem], coef: Floats) -> float:
    from_source = from_target = 0.0
    for problem, row in zip(problems, coef, strict=True):
        from_source += max(row[1], 0.0) ** 2 * problem.features[:, 1].var()
        from_target += (problem.features @ (row * (problem.blocks > 1))).var()
    return float(from_source / (from_source + from_target)) if from_source else 0.0
