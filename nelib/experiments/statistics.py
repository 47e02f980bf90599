"""95% confidence intervals for means over seeds. Every figure and every verdict uses these."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from nelib.core import NelibError

ALPHA = 0.05
# Identical values give no variance estimate. By the sign test they fix the median at this confidence
# level once 2 * 0.5**seed_count <= ALPHA.
MIN_IDENTICAL_SEEDS = 6


class Interval(NamedTuple):
    """An estimate and its confidence limits, which are infinite if the data cannot bound it."""

    mean: np.ndarray  # the point estimate
    low: np.ndarray  # the lower confidence limit
    high: np.ndarray  # the upper confidence limit


def estimate_contrast(samples: Sequence[ArrayLike], weights: Sequence[float]) -> Interval:
    """Estimate the sum of `weights[i]` times the mean of `samples[i]`, for independent samples.

    Each sample has shape (seed_count, ...), and the result has shape (...). If every value is 0 or 1, the
    means are treated as binomial proportions. A non-finite value makes the estimate and its limits NaN.
    """
    arrays = [np.asarray(sample, float) for sample in samples]
    if any(array.ndim == 0 or len(array) == 0 for array in arrays):
        shapes = ", ".join(str(array.shape) for array in arrays)
        raise NelibError(f"each arm needs a sequence with one value per seed, but the shapes are {shapes}")
    arrays = [np.where(np.isfinite(array), array, np.nan) for array in arrays]
    mean = np.sum([w * array.mean(axis=0) for w, array in zip(weights, arrays, strict=True)], axis=0)
    if min(map(len, arrays)) == 1:
        below = above = np.full_like(mean, np.inf)
    elif all(np.isin(array, (0, 1)).all() for array in arrays):
        below, above = _compute_binomial_margins(arrays, weights)
    else:
        below = above = _compute_welch_margin(arrays, weights)
    return Interval(mean, mean - below, mean + above)


def estimate_mean(values: ArrayLike) -> Interval:
    """Estimate the mean of `values`, shape (seed_count, ...), over its first axis."""
    return estimate_contrast([values], [1.0])


def _compute_welch_margin(samples: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    """Return the half-width of the t interval, with Welch-Satterthwaite degrees of freedom."""
    # Subtracting the first value makes the variance of identical values exactly 0.
    variances = [
        weight**2 * (sample - sample[0]).var(axis=0, ddof=1) / len(sample)
        for weight, sample in zip(weights, samples, strict=True)
    ]
    squared_terms = [term**2 / (len(sample) - 1) for term, sample in zip(variances, samples, strict=True)]
    variance = np.sum(variances, axis=0)
    with np.errstate(invalid="ignore"):  # 0 / 0 where the variance is 0
        degrees_of_freedom = variance**2 / np.sum(squared_terms, axis=0)
    margin = stats.t.ppf(1 - ALPHA / 2, degrees_of_freedom) * np.sqrt(variance)
    return np.where(variance == 0, 0.0 if min(map(len, samples)) >= MIN_IDENTICAL_SEEDS else np.inf, margin)


def _compute_binomial_margins(
    samples: Sequence[np.ndarray], weights: Sequence[float]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances to the lower and upper limits, from each sample's Clopper-Pearson interval.

    The distances add linearly: in quadrature, a difference of extreme proportions has 92% coverage.
    """
    margins = []
    for weight, sample in zip(weights, samples, strict=True):
        successes, failures = sample.sum(axis=0), (1 - sample).sum(axis=0)
        low = np.where(successes > 0, stats.beta.ppf(ALPHA / 2, successes, failures + 1), 0)
        high = np.where(failures > 0, stats.beta.ppf(1 - ALPHA / 2, successes + 1, failures), 1)
        distances = weight * (np.array([low, high]) - sample.mean(axis=0))
        margins.append(distances if weight > 0 else distances[::-1])  # a negative weight swaps the limits
    below, above = np.abs(margins).sum(axis=0)
    return below, above
