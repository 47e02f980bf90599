"""The exercises of lesson 03: the TD target, rank-based utilities, policy diversity and time to target."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.core import Transition
from nelib.exercises.checking import Exercise


def compute_q_target(transitions: Transition, next_value: Array, gamma: float) -> Array:
    """Return the TD target r + `gamma` * `next_value` of `transitions`, shape (batch_size,).

    `next_value` is max Q(s', a') per transition, and counts as 0 after a termination.
    """
    # Only termination removes the bootstrap term. After truncation the state still has a value.
    return transitions.reward + gamma * jnp.where(transitions.terminated, 0.0, next_value)


def compute_rank_utilities(fitness: Array) -> Array:
    """Return the ranks of `fitness`, shape (N,), scaled to [-0.5, 0.5]. Ties get their mean rank."""
    win_counts = jnp.sum(fitness[:, None] > fitness[None, :], axis=1)
    tie_counts = jnp.sum(fitness[:, None] == fitness[None, :], axis=1) - 1
    return (win_counts + tie_counts / 2) / (len(fitness) - 1) - 0.5


def compute_policy_diversity(actions: np.ndarray) -> float:
    """Return the mean pairwise disagreement of policies whose `actions` have shape (policies, states)."""
    policy_count = len(actions)
    return float(np.mean([np.mean(actions[i] != actions[j]) for i in range(policy_count) for j in range(i)]))


def count_steps_to_target(steps: np.ndarray, scores: np.ndarray, target_score: float) -> float:
    """Return the first of `steps` from which all `scores` reach `target_score`, or inf if there is none."""
    for i in range(len(scores)):
        if np.all(scores[i:] >= target_score):
            return float(steps[i])
    return np.inf


def _create_transitions(reward: list[float], terminated: list[int], truncated: list[int]) -> Transition:
    unused: Any = None
    fields: Any = np.array(reward, float), np.array(terminated, bool), np.array(truncated, bool)
    return Transition(unused, unused, fields[0], unused, *fields[1:])


def _centre_ranks(ranks: np.ndarray) -> np.ndarray:
    return ranks / (len(ranks) - 1) - 0.5


_STEPS = np.array([100.0, 200, 400, 800, 1600])

EXERCISES = [
    Exercise(
        compute_q_target,
        [
            (_create_transitions([1, 1, 1], [0, 1, 0], [0, 0, 1]), np.array([10.0, 10.0, 10.0]), 0.9),
            (
                _create_transitions([0, -2, 5, 3], [0, 0, 1, 1], [0, 1, 0, 1]),
                np.array([4.0, -8.0, 6.0, 2.0]),
                0.5,
            ),
        ],
        [
            "Start from the reward plus gamma times the next value. When must the second term be zero?",
            "A terminal state has value 0. After truncation the pole is still up, so its state has a value.",
            "Use jnp.where with transitions.terminated. You do not need transitions.truncated.",
        ],
        [
            (
                lambda transitions, next_value, gamma: transitions.reward + gamma * next_value,
                "That bootstraps past a terminal state, so termination would not lower the value.",
            ),
            (
                lambda transitions, next_value, gamma: (
                    transitions.reward
                    + gamma * next_value * ~(transitions.terminated | transitions.truncated)
                ),
                "That treats a time-out as an ending, so good states would sometimes get value 0.",
            ),
            (
                lambda transitions, next_value, gamma: (
                    transitions.reward + gamma * next_value * ~transitions.truncated
                ),
                "The flags are swapped: `terminated` marks a terminal state.",
            ),
            (
                lambda transitions, next_value, gamma: (
                    (transitions.reward + gamma * next_value) * ~transitions.terminated
                ),
                "The last step's reward still counts.",
            ),
            (
                lambda transitions, next_value, gamma: (
                    transitions.reward + gamma * next_value.max() * ~transitions.terminated
                ),
                "next_value is already each step's best value; take no max.",
            ),
            (
                lambda transitions, next_value, gamma: (
                    transitions.reward + next_value * ~transitions.terminated
                ),
                "The next value is not discounted by gamma.",
            ),
        ],
    ),
    Exercise(
        compute_rank_utilities,
        [
            (np.array([30.0, 10.0, 20.0]),),
            (np.array([-5.0, 1000.0, 0.0, 2.0, 1.0]),),
            (np.array([7.0, 7.0, 3.0, 9.0]),),
            (np.array([-200.0, -200.0, -200.0]),),
        ],
        [
            "An individual's rank is how many others it beats. Scale the ranks 0 to n - 1 onto -0.5 to 0.5.",
            "fitness[:, None] > fitness[None, :] compares every pair. Sum its rows.",
            "Count each tie with another individual as half a win.",
        ],
        [
            *(
                (
                    lambda fitness, rank=rank: _centre_ranks(rank(fitness)),
                    "Ties get different utilities, so a flat landscape would move θ.",
                )
                for rank in (
                    lambda fitness: fitness.argsort(kind="stable").argsort(),
                    lambda fitness: len(fitness) - 1 - (-fitness).argsort(kind="stable").argsort(),
                )
            ),
            (
                lambda fitness: _centre_ranks(fitness.argsort(kind="stable")),
                "argsort gives the index at each rank; you need each index's rank.",
            ),
            (
                lambda fitness: -compute_rank_utilities(fitness),
                "The order is reversed: the fittest should get +0.5.",
            ),
            (
                lambda fitness: _centre_ranks((fitness[:, None] > fitness).sum(axis=1)),
                "Tied individuals all get the lowest of their ranks; they should share the mean.",
            ),
            (
                lambda fitness: compute_rank_utilities(fitness) + 0.5,
                "These run from 0 to 1; centre them on zero.",
            ),
        ],
    ),
    Exercise(
        compute_policy_diversity,
        [
            (np.array([[0, 0, 1, 1], [0, 1, 1, 1]]),),
            (np.array([[0, 1, 2], [0, 1, 2], [2, 1, 0]]),),
            (np.array([[1, 0], [1, 0], [1, 0], [1, 0]]),),
            (np.array([[0, 0, 0, 1, 2], [1, 0, 0, 1, 1], [1, 1, 0, 0, 0], [0, 0, 0, 1, 2]]),),
        ],
        [
            "For two policies, np.mean(actions[i] != actions[j]) is their disagreement rate.",
            "Average that over every pair with i different from j.",
        ],
        [
            (
                lambda actions: np.mean(actions[:, None] != actions),
                "That also compares each policy with itself, which lowers the mean.",
            ),
            (lambda actions: 1 - compute_policy_diversity(actions), "That is how often they agree."),
            (
                lambda actions: compute_policy_diversity(actions) * actions.shape[1],
                "That counts states; return their fraction.",
            ),
            (
                lambda actions: (
                    np.abs(actions[:, None] - actions).mean(axis=2).sum()
                    / (len(actions) * (len(actions) - 1))
                ),
                "Actions are labels: 0 and 2 are no further apart than 0 and 1.",
            ),
        ],
        traced=False,
    ),
    Exercise(
        count_steps_to_target,
        [
            (_STEPS, np.array([10.0, 20, 480, 490, 500]), 475.0),
            (_STEPS, np.array([10.0, 500, 90, 475, 500]), 475.0),
            (_STEPS, np.array([10.0, 500, 500, 500, 300]), 475.0),
            (_STEPS, np.array([-150.0, -160, -140, -150, -145]), -200.0),
            (_STEPS, np.array([10.0, 20, 30, 40, 50]), 475.0),
            (_STEPS, np.array([500.0, 500, 90, 500, 500]), 475.0),
        ],
        [
            "Find the last test that was below target_score. The answer is the step count of the next one.",
            "Two edge cases: no test was ever below target_score, and the very last one was.",
        ],
        [
            (
                lambda steps, scores, target_score: min(steps[scores >= target_score], default=np.inf),
                "That is the first time it gets there, even if it collapses afterwards.",
            ),
            (
                lambda steps, scores, target_score: count_steps_to_target(
                    np.arange(len(steps)), scores, target_score
                ),
                "That is a position in the array; return the steps.",
            ),
            (
                lambda steps, scores, target_score: count_steps_to_target(steps, scores, target_score + 1e-3),
                "A score equal to target_score reaches it.",
            ),
        ],
        traced=False,
    ),
]
