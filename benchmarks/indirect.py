"""Benchmark the ENTM's steps per second, and the iterated model against its CPPN queries alone."""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from timing import measure_rate

from nelib.experiments.plans import plan
from nelib.experiments.stored import stored
from nelib.run.backend.compilation import compile_function
from nelib.run.backend.sharding import configure_devices, shard_evaluator

POPULATION_SIZE, SYNAPSE_COUNT = 300, 12


def measure_entm_rates(bits: int, episode_count: int) -> tuple[float, float]:
    """Return steps per second for evaluation alone, and for whole generations with NEAT's reproduction."""
    experiment_plan = plan(
        "copy-entm",
        "quick" if bits == 1 else "full",
        {"population": POPULATION_SIZE, "task_count": episode_count},
    )
    state = experiment_plan.start(curve=False).train(generations=20).progress.state
    key = jax.random.PRNGKey(0)
    evaluate_population = shard_evaluator(experiment_plan.method.evaluate, True)
    generations = experiment_plan.method.iterate(state)
    evaluation_rate = measure_rate(
        lambda: sum(
            int(evaluate_population(key, None, state.search.genomes)[1].steps.sum()) for _ in range(20)
        )
    )
    return evaluation_rate, measure_rate(lambda: sum(next(generations)[1].steps for _ in range(20)))


def run_queries(steps: int, agent, genomes) -> jax.Array:
    """Query the CPPN `steps` times per synapse. Each input depends on the last output, so none is skipped."""
    networks = jax.vmap(agent.cppn.develop, out_axes=-1)(genomes)

    def query(_, w):
        return agent.query_weight_update(networks, w, w[:1], w[:, :1])

    return jax.lax.fori_loop(0, steps, query, jnp.zeros((3, 4, len(genomes.eval_index))))


def measure_query_rates() -> tuple[float, float]:
    """Return queries per second on one core, in the maze and alone, for 256 copies of a champion."""
    best = max(stored("hyperneat-nonlinear")["iterated"], key=lambda result: result.score)
    evaluator, key = plan("nonlinear-tmaze-hyperneat").method.evaluate, jax.random.PRNGKey(0)
    genomes = jax.tree.map(lambda x: jnp.repeat(x[None], 256, axis=0), best.champion)
    evaluate_in_maze = compile_function(type(evaluator).__call__, replace(evaluator, agent=best.agent))
    steps = int(evaluate_in_maze(key, None, genomes)[1].steps[0])
    query_only = compile_function(partial(run_queries, steps), best.agent)
    maze_rate = measure_rate(lambda: SYNAPSE_COUNT * int(evaluate_in_maze(key, None, genomes)[1].steps.sum()))
    return maze_rate, measure_rate(lambda: steps * np.asarray(query_only(genomes)).size)


if __name__ == "__main__":
    print(configure_devices())
    for bits, episode_count in ((1, 8), (1, 50), (8, 8), (8, 50)):
        evaluation_rate, generation_rate = measure_entm_rates(bits, episode_count)
        print(
            f"copy, {bits} bits, {episode_count} episodes: {evaluation_rate:,.0f} steps/s evaluating, "
            f"{generation_rate:,.0f} with breeding"
        )
    maze_rate, query_only = measure_query_rates()
    print(
        f"iterated: {maze_rate:,.0f} queries/s in the maze, {query_only:,.0f} alone; "
        f"ratio {query_only / maze_rate:.2f}"
    )
