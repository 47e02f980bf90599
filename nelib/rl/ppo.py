"""Proximal policy optimisation (PPO; Schulman et al. 2017)."""

from typing import Annotated

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import FeedForward, NelibError, PyTree, Transition
from nelib.core.settings import Count, Fraction, Horizon, NonNegative, Positive, Size, settings
from nelib.rl.optimizer import apply_adam_step, decay_learning_rate
from nelib.rl.policy_gradient import (
    PolicyGradient,
    PolicyGradientState,
    compute_advantages_and_targets,
    init_actor_critic,
    update_critic,
)


def compute_clipped_objective(ratio: Array, advantage: Array, clip: float) -> Array:
    """Return PPO's clipped surrogate objective for each sample, which the update maximises.

    `ratio` is π_new(a | s) / π_old(a | s). Moving it over `clip` away from 1 gains no further `advantage`.
    """
    return jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - clip, 1 + clip) * advantage)


@settings
class PPO(PolicyGradient):
    """An actor-critic that trains several epochs on each rollout, and clips the change in the policy."""

    critic: FeedForward  # the value network, with one output
    learning_rate: Positive = 2e-3  # the initial Adam step size of actor and critic
    half_life: Positive = 200_000.0  # environment steps in which the learning rate halves
    gamma: Fraction = 0.99  # the discount factor
    gae_lambda: Fraction = 0.95  # λ of generalised advantage estimation
    clip: Positive = 0.2  # ε of the clipped objective (CleanRL's clip_coef)
    entropy: NonNegative = 0.01  # the coefficient of the entropy bonus (CleanRL's ent_coef)
    num_envs: Annotated[Count, Size.NUM_ENVS] = 16  # parallel environments
    unroll_length: Horizon = 64  # steps in each environment between updates
    epochs: Count = 4  # passes over each rollout (CleanRL's update_epochs)
    minibatches: Count = 8  # minibatches in each epoch (CleanRL's num_minibatches)

    def init(self, key: Array) -> PolicyGradientState:
        """Return the initial state, with weights drawn from `key`."""
        if (batch_size := self.num_envs * self.unroll_length) % self.minibatches:
            raise NelibError(
                f"minibatches={self.minibatches} must divide "
                f"num_envs * unroll_length = {self.num_envs} * {self.unroll_length} = {batch_size}"
            )
        return init_actor_critic(key, self.network, self.critic)

    def update(self, key: Array, state: PolicyGradientState, transitions: Transition) -> PolicyGradientState:
        """Return `state` after all epochs on `transitions` (unroll_length, num_envs), shuffled with `key`."""
        batch_size = transitions.reward.size
        learning_rate = decay_learning_rate(self.learning_rate, state.step_count, self.half_life)
        advantages, targets = compute_advantages_and_targets(
            self.critic, state.critic.params, transitions, self.gamma, self.gae_lambda
        )
        old_log_probs = self.evaluate_actions(state.actor.params, transitions)[0]
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        samples = jax.tree.map(
            lambda x: x.reshape(batch_size, *x.shape[2:]), (transitions, old_log_probs, advantages, targets)
        )

        def update_minibatch(state: PolicyGradientState, indices: Array) -> tuple[PolicyGradientState, None]:
            minibatch, old_log_prob, advantage, target = jax.tree.map(lambda x: x[indices], samples)

            def compute_loss(params: PyTree) -> Array:
                log_prob, entropy = self.evaluate_actions(params, minibatch)
                ratio = jnp.exp(log_prob - old_log_prob)
                objective = compute_clipped_objective(ratio, advantage, self.clip)
                return -objective.mean() - self.entropy * entropy.mean()

            critic = update_critic(self.critic, state.critic, minibatch.observation, target, learning_rate)
            actor = apply_adam_step(state.actor, compute_loss, learning_rate)
            return state._replace(actor=actor, critic=critic), None

        epoch_keys = jax.random.split(key, self.epochs)
        indices = jax.vmap(lambda key: jax.random.permutation(key, batch_size))(epoch_keys)
        state, _ = jax.lax.scan(update_minibatch, state, indices.reshape(-1, batch_size // self.minibatches))
        return state._replace(step_count=state.step_count + batch_size)
