"""The stochastic policy and the critic that REINFORCE, A2C and PPO share."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Actions, FeedForward, PyTree, Transition
from nelib.core.settings import settings
from nelib.rl.masking import compute_masked_mean
from nelib.rl.optimizer import TrainState, apply_adam_step, check_feedforward_outputs, create_train_state
from nelib.rl.returns import compute_gae


class PolicyGradientState(NamedTuple):
    """The state of a policy-gradient learner."""

    actor: TrainState  # of the policy network
    step_count: Array  # environment steps so far, which drive the learning-rate decay
    critic: PyTree = None  # the TrainState of the value network, if the learner has one


@settings
class PolicyGradient:
    """Base class of the learners that sample each action from the distribution that `network` outputs."""

    network: FeedForward  # the policy: outputs logits, or the means and log σ of a Gaussian
    actions: Actions  # the task's action space

    def __post_init__(self) -> None:
        check_feedforward_outputs(self.network, self.actions.stochastic_size, "policy network")

    def act(self, key: Array, state: PolicyGradientState, observation: Array) -> tuple[Array, Array]:
        """Return a sample of π(· | `observation`) drawn with `key`, and the action that it maps to."""
        sample = self.actions.sample(key, self.network(state.actor.params, observation))
        return sample, self.actions.decode_sample(sample)

    def evaluate_actions(self, params: PyTree, transitions: Transition) -> tuple[Array, Array]:
        """Return log π(a | s) under `params` and the policy's entropy, for each of `transitions`."""
        outputs = self.network(params, transitions.observation)
        log_prob, entropy = self.actions.log_prob, self.actions.entropy
        for _ in transitions.reward.shape:
            log_prob, entropy = jax.vmap(log_prob), jax.vmap(entropy)
        return log_prob(outputs, transitions.action), entropy(outputs)

    def compute_actor_loss(
        self,
        transitions: Transition,
        advantages: Array,
        entropy_coef: float,
        params: PyTree,
        mask: Array | None = None,
    ) -> Array:
        """Return -mean(log π(a | s) * `advantages`) - `entropy_coef` * mean(entropy), under `params`.

        The means are over `transitions` or, if `mask` is given, over those where it is True.
        """
        log_prob, entropy = self.evaluate_actions(params, transitions)
        entropy_bonus = entropy_coef * compute_masked_mean(entropy, mask)
        return -compute_masked_mean(log_prob * advantages, mask) - entropy_bonus

    def best(self, state: PolicyGradientState) -> PyTree:
        """Return the latest parameters of the policy in `state`."""
        return state.actor.params


def init_actor_critic(key: Array, actor: FeedForward, critic: FeedForward) -> PolicyGradientState:
    """Return the initial state for the networks `actor` and `critic`, with weights drawn from `key`."""
    check_feedforward_outputs(critic, 1, "critic")
    actor_key, critic_key = jax.random.split(key)
    return PolicyGradientState(
        create_train_state(actor.init(actor_key)), jnp.int32(0), create_train_state(critic.init(critic_key))
    )


def compute_advantages_and_targets(
    critic: FeedForward, params: PyTree, transitions: Transition, gamma: float, gae_lambda: float
) -> tuple[Array, Array]:
    """Return the advantage A of each of `transitions`, and the regression target V(s) + A for `critic`.

    `params` are the critic's. `gamma` and `gae_lambda` are those of `compute_gae`.
    """
    value = critic(params, transitions.observation)[..., 0]
    next_value = critic(params, transitions.next_observation)[..., 0]
    advantage = compute_gae(transitions, value, next_value, gamma, gae_lambda)
    return advantage, value + advantage


def update_critic(
    critic: FeedForward,
    state: TrainState,
    observations: Array,
    targets: Array,
    learning_rate: Array | float,
    mask: Array | None = None,
) -> TrainState:
    """Return `state` after one Adam step of size `learning_rate` on the mean squared error of `critic`.

    The error is between V(`observations`) and `targets`. Entries where `mask` is False are skipped.
    """
    return apply_adam_step(
        state,
        lambda params: compute_masked_mean((critic(params, observations)[..., 0] - targets) ** 2, mask),
        learning_rate,
    )
