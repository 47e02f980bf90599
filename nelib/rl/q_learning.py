"""Tabular Q-learning (Watkins 1989; Section 12.2.2), for tasks whose observation is one-hot."""

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Actions, Discrete, FeedForward, NelibError, PyTree, Transition
from nelib.core.actions import check_action_type
from nelib.core.settings import Fraction, settings
from nelib.rl.optimizer import check_feedforward_outputs
from nelib.rl.returns import compute_td_target, sample_epsilon_greedy


@settings
class QLearning:
    """Q-learning with ε-greedy actions. Its state is the table Q, shape (states, actions).

    A linear network on one-hot inputs is equivalent to a table, so the result is saved and run like any
    other policy.
    """

    network: FeedForward  # a linear network, with one input per state and one output per action
    actions: Actions  # the task's action space, which must be Discrete
    alpha: Fraction = 0.5  # the learning rate α
    gamma: Fraction = 0.99  # the discount factor γ
    epsilon: Fraction = 0.1  # the probability of a random action

    num_envs = 1
    unroll_length = 1

    def __post_init__(self) -> None:
        check_action_type(self.actions, Discrete, "Q-learning")
        check_feedforward_outputs(self.network, self.actions.size, "table")
        # A linear network has two parameter arrays: the weights and the biases.
        if len(jax.tree.leaves(jax.eval_shape(lambda: self.network.init(jax.random.key(0))))) > 2:
            raise NelibError("a table has no hidden layers; use DQN for a Q-network")

    def init(self, key: Array) -> Array:
        """Return a table of zeros."""
        return jnp.zeros((self.network.inputs, self.actions.size))

    def act(self, key: Array, q_table: Array, observation: Array) -> tuple[Array, Array]:
        """Return an ε-greedy action for `observation` under `q_table` twice: to store, and to execute."""
        action = sample_epsilon_greedy(key, q_table[jnp.argmax(observation)], self.epsilon)
        return action, action

    def update(self, key: Array, q_table: Array, transitions: Transition) -> Array:
        """Return `q_table` after one update on `transitions`, whose leading axes are (1, 1).

        Q(s, a) ← Q(s, a) + α [r + γ max Q(s', ·) - Q(s, a)]
        """
        transition = jax.tree.map(lambda x: x[0, 0], transitions)
        s, a = jnp.argmax(transition.observation), transition.action
        target = compute_td_target(
            transition, q_table[jnp.argmax(transition.next_observation)].max(), self.gamma
        )
        return q_table.at[s, a].add(self.alpha * (target - q_table[s, a]))

    def best(self, q_table: Array) -> PyTree:
        """Return `q_table` as the parameters of the linear network, with zero biases."""
        return [(q_table, jnp.zeros(self.actions.size))]
