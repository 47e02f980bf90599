import jax.numpy as jnp
import numpy as np
import pytest
from probes import KEY

from nelib.search.adapting import ESStep, HillClimb


def test_es_step_matches_hand_computed_update():
    step, theta = ESStep(3, sigma=0.5, alpha=0.1), jnp.array([1.0, 1.0])
    np.testing.assert_array_equal(step.ask(KEY, theta)[0], theta)
    candidates = theta + 0.5 * jnp.array([[0.0, 0], [1, 0], [0, 2]])
    z = 1.5**0.5  # of the scores 0, 1 and -1
    np.testing.assert_allclose(
        step.tell(KEY, theta, candidates, jnp.array([0.0, 1, -1])), [1 + 0.1 * z, 1 - 0.2 * z], rtol=1e-5
    )
    np.testing.assert_array_equal(step.tell(KEY, theta, candidates, jnp.full(3, -400.1)), theta)


@pytest.mark.parametrize(
    ("variant", "candidate_count", "is_move_expected"), [("batch", 3, True), ("average", 1, False)]
)
def test_hill_climb_scores_theta_first_then_evaluates_candidates_by_variant(
    variant, candidate_count, is_move_expected
):
    climber = HillClimb(3, variant=variant)
    state = climber.init(KEY, jnp.zeros(2))
    candidates = climber.ask(KEY, state)
    assert not candidates.any()
    state = climber.tell(KEY, state, candidates, jnp.array([1.0, 2, 6]))
    assert state.score == 3
    candidates = climber.ask(KEY, state)
    assert len(np.unique(candidates, axis=0)) == candidate_count
    state = climber.tell(KEY, state, candidates, jnp.array([0.0, 5, 1]))
    np.testing.assert_array_equal(state.theta, candidates[1] * is_move_expected)
    assert state.score == (5 if is_move_expected else 3)
