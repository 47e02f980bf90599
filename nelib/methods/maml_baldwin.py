"""MAML-Baldwin (Fernando et al. 2018; Section 12.2.3): a GA as the outer loop, and A2C as the inner loop."""

from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree

from nelib.core import Family, NelibError, PyTree, Scores, Task, TimeStep, Transition
from nelib.core.settings import Count, Positive, Size, require_one_of, settings
from nelib.methods.maml import collect_transitions
from nelib.nets import Policy
from nelib.rl import A2C
from nelib.rl.optimizer import create_train_state
from nelib.rl.policy_gradient import PolicyGradientState
from nelib.run import run_episode

HYPERPARAMETER_GENE_SCALE = 5.0  # a gene g multiplies its hyperparameter by exp(5 g)


class EpisodeRewards(NamedTuple):
    """The rewards of episodes that may end early. Both arrays have shape (..., horizon)."""

    rewards: Array  # 0 after the end of the episode
    mask: Array  # True for the steps of the episode


@settings
class ActorCriticAgent:
    """An agent whose genome holds an actor, a critic and four hyperparameter genes.

    The genes scale the actor's learning rate, the entropy coefficient, 1 - γ and `bias_update_scale`.
    `step` runs the actor without learning; `MAMLBaldwin` calls `update`.
    """

    learner: A2C  # the networks, and the hyperparameters that genes of 0 give
    noise: Positive = 0.2  # the initial σ of the Gaussian policy
    bias_update_scale: Positive = 0.1  # scales the actor's bias updates; at full size they topple the robot

    @property
    def policy(self) -> Policy:
        """The stochastic policy of the actor."""
        return Policy(self.learner.network, self.learner.actions, stochastic=True)

    def _init_params(self, key: Array) -> PyTree:
        state = self.learner.init(key)
        *hidden_layers, output_layer = state.actor.params
        bias = output_layer.b.at[self.learner.actions.size :].set(jnp.log(self.noise))
        return [*hidden_layers, output_layer._replace(b=bias)], state.critic.params, jnp.zeros(4)

    def init(self, key: Array) -> Array:
        """Return a flat genome, with weights drawn from `key` and hyperparameter genes of 0."""
        return ravel_pytree(self._init_params(key))[0]

    def develop(self, genome: Array) -> PyTree:
        """Return the actor's parameters, the critic's parameters and the four genes in `genome`."""
        shapes = jax.eval_shape(self._init_params, jax.random.PRNGKey(0))
        return ravel_pytree(jax.tree.map(jnp.zeros_like, shapes))[1](genome)

    def start(self, key: Array, params: PyTree) -> PyTree:
        """Return the initial memory of the actor in `params`, which samples actions with `key`."""
        return self.policy.start(key, params[0])

    def step(self, params: PyTree, memory: PyTree, timestep: TimeStep) -> tuple[PyTree, Array]:
        """Return the next `memory`, and the action that the actor in `params` samples for `timestep`."""
        return self.policy.step(params[0], memory, timestep)

    def decode_learner(self, genes: Array) -> A2C:
        """Return the learner with the hyperparameters that the first three `genes` encode."""
        base: Any = self.learner  # its floats become traced arrays
        rate_scale, entropy_scale, discount_scale = jnp.exp(HYPERPARAMETER_GENE_SCALE * genes[:3])
        gamma = jnp.maximum(0, 1 - discount_scale * (1 - base.gamma))
        return replace(
            base,
            learning_rate=rate_scale * base.learning_rate,
            entropy=entropy_scale * base.entropy,
            gamma=gamma,
        )

    def update(
        self, genes: Array, state: PolicyGradientState, transitions: Transition, mask: Array
    ) -> PolicyGradientState:
        """Return `state` after an A2C update, configured by `genes`, on `transitions` where `mask` holds."""
        updated = self.decode_learner(genes).update_masked(state, transitions, mask)
        bias_scale = jnp.exp(HYPERPARAMETER_GENE_SCALE * genes[3]) * self.bias_update_scale
        layers = zip(state.actor.params, updated.actor.params, strict=True)
        params = [new._replace(b=old.b + bias_scale * (new.b - old.b)) for old, new in layers]
        return updated._replace(actor=updated.actor._replace(params=params))


@settings
class MAMLBaldwin:
    """An evaluator whose fitness is the mean return in a lifetime: one A2C episode per sampled task."""

    agent: ActorCriticAgent  # decodes the genome, and learns
    family: Family  # the task distribution
    tasks: Annotated[Count, Size.INNER_EPISODES] = 2  # tasks per lifetime, shared by all genomes
    # "baldwinian": every episode starts from the genome. "lamarckian": each starts from the weights that the
    # previous one learned, and offspring inherit the last. "none": the baseline, without learning.
    learning: Annotated[str, require_one_of("none", "baldwinian", "lamarckian")] = "baldwinian"

    def __post_init__(self) -> None:
        if self.task.horizon % (length := self.agent.learner.unroll_length):
            raise NelibError(f"unroll_length={length} must divide horizon={self.task.horizon}")

    @property
    def task(self) -> Task:
        return self.family.task

    @property
    def requires_inheritance(self) -> bool:
        """Whether the scores hold the learned genomes to breed from."""
        return self.learning == "lamarckian"

    def init(self, key: Array) -> tuple[Array, None]:
        """Return an initial genome drawn from `key`, and no carry."""
        return self.agent.init(key), None

    def run_episode(self, key: Array, task: Task, genome: Array) -> tuple[Array, EpisodeRewards]:
        """Run `genome` on `task` with an update every `unroll_length` steps, sampling with `key`.

        Return the genome that encodes the learned weights, and the rewards (horizon,).
        """
        actor_params, critic_params, genes = self.agent.develop(genome)
        learner = self.agent.learner

        def run_segment(carry: PyTree, keys: Array) -> tuple[PyTree, EpisodeRewards]:
            learner_state, environment = carry
            environment, (transitions, mask) = collect_transitions(
                task, lambda key, observation: learner.act(key, learner_state, observation), environment, keys
            )
            if self.learning != "none":
                learner_state = self.agent.update(genes, learner_state, transitions, mask)
            return (learner_state, environment), EpisodeRewards(transitions.reward, mask)

        reset_key, action_key = jax.random.split(key)
        learner_state = PolicyGradientState(
            create_train_state(actor_params), jnp.int32(0), create_train_state(critic_params)
        )
        environment = (*task.reset(reset_key), jnp.array(True))
        keys = jax.random.split(action_key, (task.horizon // learner.unroll_length, learner.unroll_length))
        (learner_state, _), segments = jax.lax.scan(run_segment, (learner_state, environment), keys)
        learned_genome = ravel_pytree((learner_state.actor.params, learner_state.critic.params, genes))[0]
        return learned_genome, jax.tree.map(jnp.ravel, segments)

    def run_lifetime(self, key: Array, tasks: Task, genome: Array) -> tuple[Array, EpisodeRewards]:
        """Run `genome` for one episode on each of the stacked `tasks`, sampling with `key`.

        Return the learned genome after each episode (tasks, genome_size), and the rewards (tasks, horizon).
        """

        def run_task(start_genome: Array, key_and_task: tuple[Array, Task]) -> tuple[Array, PyTree]:
            learned_genome, rewards = self.run_episode(*key_and_task, start_genome)
            return learned_genome if self.requires_inheritance else genome, (learned_genome, rewards)

        return jax.lax.scan(run_task, genome, (jax.random.split(key, self.tasks), tasks))[1]

    def __call__(self, key: Array, carry: None, population: Array) -> tuple[None, Scores]:
        """Return no carry, and the scores of `population` in a lifetime sampled with `key`."""
        task_key, lifetime_key = jax.random.split(key)
        tasks = self.family.draw(task_key, self.tasks)
        run_lifetimes = jax.vmap(self.run_lifetime, in_axes=(None, None, 0))
        learned, (rewards, mask) = run_lifetimes(lifetime_key, tasks, population)
        inherited_genomes = learned[:, -1] if self.requires_inheritance else None
        return None, Scores(rewards.sum(axis=2).mean(axis=1), mask.sum(axis=(1, 2)), inherited_genomes)

    def test(self, key: Array, genome: Array) -> dict[str, Array]:
        """Return the returns of `genome` in two lifetimes sampled with `key`, each of shape (2, tasks).

        "during" is measured while learning. "before" and "score" come from separate episodes without
        learning, of the genome and of the learned weights.
        """

        def test_lifetime(key: Array) -> dict[str, Array]:
            task_key, lifetime_key, episode_key = jax.random.split(key, 3)
            tasks, keys = self.family.draw(task_key, self.tasks), jax.random.split(episode_key, self.tasks)
            learned, (rewards, _) = self.run_lifetime(lifetime_key, tasks, genome)
            before, after = jax.vmap(
                lambda genomes: jax.vmap(run_episode, (None, 0, 0, 0))(self.agent, tasks, keys, genomes)[0]
            )(jnp.stack([jnp.broadcast_to(genome, learned.shape), learned]))
            return {"score": after, "before": before, "during": rewards.sum(axis=1)}

        return jax.vmap(test_lifetime)(jax.random.split(key, 2))
