"""`check` explains what is wrong, and `yours` makes a passing answer callable as the lessons call it."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from exercises.answers import in_jax, in_numpy
from jax.sharding import Mesh, PartitionSpec

from nelib.core.records import Transition
from nelib.exercises import EXERCISES, check, yours
from nelib.search.adapting import ESStep


def define_function(source, name):
    namespace = {"np": np, "jnp": jnp}
    exec(source, namespace)
    return namespace[name]


def test_numpy_answer_runs_under_jit_scan_nested_vmap_and_shard_map():
    total = yours(in_numpy.compute_episode_return)
    rewards = np.arange(24.0).reshape(2, 2, 2, 3)  # (devices, scan steps, batch, episode steps)
    done = jnp.array([False, True, False])

    def sum_shard(shard):
        return jax.vmap(lambda rows: jax.lax.map(jax.vmap(lambda row: total(row, done)), rows))(shard)

    mesh, spec = Mesh(np.array(jax.devices()[:2]), ("device",)), PartitionSpec("device")
    result = jax.jit(jax.shard_map(sum_shard, mesh=mesh, in_specs=spec, out_specs=spec, check_vma=False))
    np.testing.assert_array_equal(result(rewards), rewards[..., 0] + rewards[..., 1])


def test_vectorized_callback_matches_elementwise_values_under_vmap():
    rule = jax.vmap(jax.vmap(yours(in_numpy.postsynaptic_rule), (0, None, None)), (None, 0, None))
    w, pre = jnp.array([0.0, 0.5, 1.0]), jnp.array([[1.0], [0.25]])
    np.testing.assert_allclose(jax.jit(rule)(w, pre, 2.0)[..., 0], [[2, 1, 0], [0.5, -0.5, -1.5]])


def test_numpy_q_target_is_a_constant_of_the_loss_gradient():
    target = yours(in_numpy.compute_q_target)
    steps = Transition(None, None, jnp.array([1.0, 2.0]), None, jnp.array([False, True]), jnp.zeros(2, bool))

    @jax.jit
    def compute_gradient(q, next_value):
        return jax.grad(lambda q: jnp.sum((q - target(steps, next_value, 0.5)) ** 2) / 2)(q)

    np.testing.assert_allclose(compute_gradient(jnp.zeros(2), jnp.array([10.0, 10.0])), [-6, -2])


def test_settings_holding_an_answer_can_be_a_jit_argument():
    settings = ESStep(standardise=yours(in_numpy.standardise_scores))
    z = jax.jit(lambda settings, scores: settings.standardise(scores))(settings, jnp.array([1.0, 5.0]))
    np.testing.assert_allclose(z, [-1, 1])


def test_answer_receives_the_checked_types_and_leaves_the_arguments_unchanged():
    assert yours(in_numpy.compute_mean_score)(np.array([0.0, 2.0]), jnp.array([0.0, 1.0])) == 0.5
    table = np.zeros((2, 2))
    for answers in (in_numpy, in_jax):
        result = yours(answers.update_q_table)(table, np.int64(0), 1, -1, 1, False, 0.5)
        np.testing.assert_array_equal(result, [[0, -0.5], [0, 0]])
        assert not table.any()


def test_answer_keeps_its_helpers_when_a_later_cell_rebinds_their_names():
    source = (
        "SIGN = -1\ndef flip(x): return SIGN * x\ndef compute_homing_turns(turns): return flip(turns[::-1])"
    )
    answer = define_function(source, "compute_homing_turns")
    adapted = yours(answer)
    answer.__globals__.update(flip=None, SIGN=1)
    np.testing.assert_array_equal(adapted([1, 1, -1]), [1, -1, -1])


def test_answer_whose_results_change_when_compiled_runs_on_the_host():
    def compute_episode_probabilities(fitness, tau):
        shifted = fitness
        shifted -= fitness.max()  # NumPy changes `fitness` too, and JAX does not
        return jnp.exp(fitness / tau) / jnp.exp(fitness / tau).sum()

    np.testing.assert_allclose(
        jax.jit(yours(compute_episode_probabilities))(jnp.full(2, -7000.0), 5.0), [0.5, 0.5]
    )


def compute_with_outer(pre, post):
    return np.outer(post, pre)


def compute_with_branch(pre, post):
    return post[:, None] * pre if pre.any() else jnp.zeros((len(post), len(pre)))


def compute_with_assignment(pre, post):
    product = post[:, None] * pre
    product[0] = post[0] * pre
    return product


def compute_with_numpy_buffer(pre, post):
    product = np.zeros((len(post), len(pre)))
    for index in np.ndindex(product.shape):
        product[index] = post[index[0]] * pre[index[1]]
    return product


def compute_with_mask(pre, post):
    return post[post < jnp.inf][:, None] * pre


def compute_with_random_draw(pre, post):
    return post[:, None] * pre + 0 * np.random.rand()  # noqa: NPY002


@pytest.mark.parametrize(
    ("compute_product", "expected"),
    [
        (compute_with_outer, "`np.outer(post, pre)` passes a traced array to NumPy"),
        (compute_with_branch, "`pre.any()` needs the truth value"),
        (compute_with_assignment, "`product[0]` assigns to an array in place"),
        (compute_with_numpy_buffer, "`product[index]` assigns to a NumPy array"),
        (compute_with_mask, "`post[post < jnp.inf]` indexes with a boolean mask"),
        (compute_with_random_draw, "draws from np.random"),
    ],
)
def test_unusable_answer_is_not_ready_and_its_construct_is_named(compute_product, expected, capsys):
    def compute_layer_update(genes, pre, post):
        eta, a, b, c, d = genes
        return eta * (a * compute_product(pre, post) + b * pre + c * post[:, None] + d)

    feedback = check(compute_layer_update)
    assert (feedback.passed, feedback.ready) == (True, False)
    assert feedback.message.startswith("Not ready")
    assert expected in feedback.message
    assert "✓" not in feedback._repr_html_()
    assert yours(compute_layer_update) is EXERCISES["compute_layer_update"].solution
    assert "built-in" in capsys.readouterr().out


def test_check_says_when_the_lesson_still_uses_an_earlier_version():
    yours(in_jax.compute_win_rate)
    assert "yours(compute_win_rate)" in check(in_numpy.compute_win_rate).message
    yours(in_numpy.compute_win_rate)
    assert "yours(compute_win_rate)" not in check(in_numpy.compute_win_rate).message


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("choose_push_direction", "def choose_push_direction(o):\n    if o[2] + o[3] > 0: return 1"),
        ("choose_next_well", "def choose_next_well(well, water):\n    if not water: return 1 - well"),
        (
            "apply_link_budget",
            "def apply_link_budget(fitness, links, budget):\n    if budget >= max(links): return fitness",
        ),
    ],
)
def test_branch_without_return_is_not_reported_as_not_started(name, source):
    assert "Every branch needs a `return`" in check(define_function(source, name)).message


@pytest.mark.parametrize("result", ["'1'", "{1, 2}", "[[1], [1, 2]]", "[None, 1]", "iter([1])", "len"])
def test_wrong_return_type_is_not_reported_as_an_exception(result):
    message = check(
        define_function(f"def compute_homing_turns(turns): return {result}", "compute_homing_turns")
    ).message
    assert f"of type {type(eval(result)).__name__}" in message
    assert "raised" not in message


@pytest.mark.parametrize(
    ("penalised", "expected"),
    [
        ("fitness - 1 - 0.01 * (links - budget)", "Correct"),  # accuracy may still matter over the budget
        ("fitness / links - 1", "fewer links must win"),  # ties at a fitness of 0
        ("fitness - (links - budget)", "must lose even"),  # a fitness of 1 with one extra link ties with 0
        ("-1 - 1e-12 * links", "fewer links must win"),  # ties in float32
        ("fitness[links > budget].min() - links", "raised"),  # a new population has no illegal network
    ],
)
def test_check_of_apply_link_budget_follows_stated_requirements(penalised, expected):
    expression = f"np.where(links <= budget, fitness, {penalised})"
    source = f"def apply_link_budget(fitness, links, budget): return {expression}"
    assert expected in check(define_function(source, "apply_link_budget")).message


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("select_fittest", "def select_fittest(p, f): return p[f == np.nanmax(f)].squeeze()"),  # ties
        (
            "apply_repeated_writes",
            "def apply_repeated_writes(c, a, w, n):\n"
            "    return apply_repeated_writes(c + w * (a - c), a, w, n - 1) if n else c",
        ),
        (
            "get_synapse_coordinates",
            "def get_synapse_coordinates(s, r): return [[[*a, *r[j]] for a in s] for j in range(len(s))]",
        ),
    ],
)
def test_answer_that_would_fail_on_the_lessons_inputs_does_not_pass(name, source):
    assert not check(define_function(source, name))
