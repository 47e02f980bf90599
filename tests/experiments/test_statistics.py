"""Confidence intervals, checked against tables, SciPy and simulated coverage."""

import json

import numpy as np
import pytest
from scipy import stats

from nelib.core.errors import NelibError
from nelib.experiments.claims import format_effect
from nelib.experiments.statistics import estimate_contrast, estimate_mean
from nelib.experiments.verdicts import Claim, average_by_seed, estimate_difference

TRIAL_COUNT = 20_000  # the standard error of a simulated coverage is 0.0015
each_seed_count = pytest.mark.parametrize("seed_count", range(3, 11))


def compute_coverage(interval, true_value):
    return np.mean((interval.low <= true_value) & (true_value <= interval.high))


def test_estimate_difference_of_one_arm_matches_t_table():
    half_width = 4.303 / np.sqrt(3)  # standard deviation 1, two degrees of freedom
    assert estimate_difference([np.array([1.0, 2.0, 3.0])]) == pytest.approx(
        (2, 2 - half_width, 2 + half_width, 3), abs=1e-3
    )


def test_estimate_difference_of_two_arms_matches_welch_test():
    first, second = np.array([3.0, 9.0, 4.0, 8.0]), np.array([1.0, 2.0, 1.5, 0.5, 2.5, 1.0])
    expected = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert estimate_difference([first], [second])[1:3] == pytest.approx(tuple(expected))


@each_seed_count
def test_estimate_mean_has_nominal_coverage(seed_count):
    values = np.random.default_rng(0).normal(7, 3, (seed_count, TRIAL_COUNT))
    assert compute_coverage(estimate_mean(values), 7) == pytest.approx(0.95, abs=0.005)


@each_seed_count
@pytest.mark.parametrize("deviations", [(1, 1, 1), (5, 1, 1), (1, 0, 4)])
def test_estimate_contrast_has_nominal_coverage_with_unequal_variances(seed_count, deviations):
    rng = np.random.default_rng(0)
    samples = [
        rng.normal(mean, std, (seed_count, TRIAL_COUNT))
        for mean, std in zip((5, 1, 3), deviations, strict=True)
    ]
    assert 0.935 < compute_coverage(estimate_contrast(samples, [1, -0.5, -0.5]), 3) < 0.97


@each_seed_count
def test_average_by_seed_keeps_coverage_of_correlated_arms(seed_count):
    rng = np.random.default_rng(0)
    arms = rng.normal(size=(seed_count, TRIAL_COUNT)) + 0.3 * rng.normal(size=(4, seed_count, TRIAL_COUNT))
    assert compute_coverage(estimate_contrast(average_by_seed(arms), [1]), 0) == pytest.approx(
        0.95, abs=0.005
    )
    assert compute_coverage(estimate_contrast(arms[:2], [1, -1]), 0) > 0.95


@each_seed_count
def test_binomial_intervals_have_at_least_nominal_coverage(seed_count):
    # Column k is an outcome with k successes, so weighting by the binomial pmf gives the exact coverage.
    counts = np.arange(seed_count + 1)
    outcomes = np.arange(seed_count)[:, None] < counts
    single = estimate_mean(outcomes)
    pair = estimate_contrast(np.broadcast_arrays(outcomes[:, :, None], outcomes[:, None]), [1, -1])
    pmfs = {p: stats.binom.pmf(counts, seed_count, p) for p in np.linspace(0.01, 0.99, 50)}
    for p, pmf in pmfs.items():
        assert pmf @ ((single.low <= p) & (p <= single.high)) >= 0.95
        for q, other_pmf in pmfs.items():
            assert pmf @ ((pair.low <= p - q) & (p - q <= pair.high)) @ other_pmf >= 0.95


def test_estimate_difference_of_all_successes_gives_exact_binomial_limit():
    assert estimate_difference([np.ones(10)])[:3] == pytest.approx((1, 0.025**0.1, 1))
    assert estimate_difference([np.zeros(10)], [np.ones(10)]).low == -1


@pytest.mark.parametrize(
    ("values", "expected_interval", "expected_verdict", "expected_text"),
    [
        ([5.0], None, "not seen at this scale", "+5.00 (too few seeds for an interval)"),
        ([0.1] * 3, None, "not seen at this scale", "+0.10 (too few seeds for an interval)"),
        ([4.0] * 6, [4, 4], "reproduced", "+4.00"),
        ([5.0, 5.1, np.nan], None, "not seen at this scale", "undefined (a seed's value is not finite)"),
        ([5.0, 5.1, np.inf], None, "not seen at this scale", "undefined (a seed's value is not finite)"),
    ],
)
def test_compute_row_handles_degenerate_samples(values, expected_interval, expected_verdict, expected_text):
    claim = Claim(
        "id", "section", "claim", "test", measure=lambda load: estimate_difference([np.array(values)])
    )
    row = json.loads(json.dumps(claim.compute_row(), allow_nan=False))
    assert (row["interval"], row["verdict"]) == (expected_interval, expected_verdict)
    assert format_effect(row) == expected_text


def test_estimate_difference_rejects_empty_arm():
    with pytest.raises(NelibError, match="one value per seed"):
        estimate_difference([np.array([])])
