"""Model-agnostic meta-learning (MAML; Finn et al. 2017; Section 12.2.3), and its evolutionary counterpart.

Both seek initial weights θ from which a few gradient steps U(θ, T) solve a new task T. `MAML` differentiates
through those steps. `Baldwinian` uses the same objective as a fitness (Fernando et al. 2018).
"""

from collections.abc import Callable
from typing import Annotated, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Box, Family, PyTree, Scores, Task, Transition
from nelib.core.device import is_on_cpu
from nelib.core.settings import AtLeastTwo, Count, Fraction, NonNegative, NonNegativeInt, Size, settings
from nelib.nets import MLP, Policy
from nelib.rl.masking import apply_mask, compute_masked_mean, standardize_masked
from nelib.rl.returns import compute_discounted_sums
from nelib.run import create_transition, step_task


def collect_transitions(
    task: Task, act: Callable[[Array, Array], tuple[Array, Array]], environment: PyTree, keys: Array
) -> tuple[PyTree, tuple[Transition, Array]]:
    """Take one step of `task` for each of `keys` (T,), without starting a new episode when it ends.

    `act(key, observation)` returns the action to store and the action to execute. `environment` holds the
    task's state, its latest timestep and whether the episode is running. Return the final `environment`, the
    transitions (T,), which are zero after the end of the episode, and the mask of the episode's steps.
    """

    def step(environment: PyTree, key: Array) -> tuple[PyTree, tuple[Transition, Array]]:
        state, timestep, is_running = environment
        stored_action, action = act(key, timestep.observation)
        state, next_timestep = step_task(task, state, timestep, action)
        transition = apply_mask(create_transition(timestep, stored_action, next_timestep), is_running)
        return (state, next_timestep, is_running & ~next_timestep.done), (transition, is_running)

    return jax.lax.scan(step, environment, keys)


class FewShotEvaluation(NamedTuple):
    """The performance of one set of weights on one batch of data."""

    loss: Array
    score: Array  # the quantity that `loss` is a surrogate for; higher is better
    step_count: Array  # environment steps, or examples, that were used


class FewShotProblem(Protocol):
    """A distribution of tasks for one network. Each task has a support set and a query set."""

    @property
    def agent(self) -> Policy:
        """The policy whose genome is θ."""

    @property
    def max_step_count(self) -> int:
        """The maximum number of environment steps, or examples, in one support or query set."""

    def draw(self, key: Array, n: int) -> PyTree:
        """Return `n` stacked tasks, sampled with `key`."""

    def evaluate_support(self, params: PyTree, key: Array, task: PyTree) -> FewShotEvaluation:
        """Evaluate `params` on the data of `task` that the inner loop adapts to, sampled with `key`."""

    def evaluate_query(self, params: PyTree, key: Array, task: PyTree) -> FewShotEvaluation:
        """Evaluate `params` on new data of `task`, sampled with `key`."""


class SineWave(NamedTuple):
    """One regression task: y = amplitude * sin(x - phase)."""

    amplitude: Array
    phase: Array
    x: Array  # (shots,): the inputs of the support set

    def compute_y(self, x: Array) -> Array:
        """Return the regression targets for the inputs `x`."""
        return self.amplitude * jnp.sin(x - self.phase)


@settings
class Sinusoids:
    """Few-shot regression of sine waves (Finn et al. 2017). The score is minus the mean squared error."""

    network: MLP  # with 1 input and 1 output
    shots: Count = 10  # points in each support set and query set

    @property
    def agent(self) -> Policy:
        return Policy(self.network, Box((-jnp.inf,), (jnp.inf,)))

    @property
    def max_step_count(self) -> int:
        return self.shots

    def draw(self, key: Array, n: int) -> SineWave:
        """Return `n` waves sampled with `key`: amplitude in [0.1, 5], phase in [0, π], and x in [-5, 5]."""
        samples = jax.random.uniform(key, (n, 2 + self.shots))
        return SineWave(0.1 + 4.9 * samples[:, 0], jnp.pi * samples[:, 1], 10 * samples[:, 2:] - 5)

    def evaluate_support(self, params: PyTree, key: Array, task: SineWave) -> FewShotEvaluation:
        """Return the mean squared error of `params` at the points `task.x`."""
        error = jnp.mean((self.network(params, task.x[:, None])[:, 0] - task.compute_y(task.x)) ** 2)
        return FewShotEvaluation(error, -error, jnp.int32(self.shots))

    def evaluate_query(self, params: PyTree, key: Array, task: SineWave) -> FewShotEvaluation:
        """Return the mean squared error of `params` at new points of `task`, sampled with `key`."""
        x = jax.random.uniform(key, (self.shots,), float, -5, 5)
        return self.evaluate_support(params, key, task._replace(x=x))


@settings
class ReinforceProblem:
    """Few-shot reinforcement learning with REINFORCE. Each support and query set is sampled anew."""

    network: MLP  # the stochastic policy
    family: Family  # the task distribution
    rollouts: Annotated[AtLeastTwo, Size.INNER_EPISODES] = 20  # episodes in each support set and query set
    gamma: Fraction = 0.99  # the discount factor

    @property
    def agent(self) -> Policy:
        return Policy(self.network, self.family.task.actions, stochastic=True)

    @property
    def max_step_count(self) -> int:
        return self.rollouts * self.family.task.horizon

    def draw(self, key: Array, n: int) -> Task:
        """Return `n` stacked tasks of the family, sampled with `key`."""
        return self.family.draw(key, n)

    def collect_episode(self, params: PyTree, key: Array, task: Task) -> tuple[Transition, Array]:
        """Return the transitions (horizon,) of `params` on `task`, sampled with `key`, and their mask."""

        def act(key: Array, observation: Array) -> tuple[Array, Array]:
            sample = task.actions.sample(key, self.network(params, observation))
            return sample, task.actions.decode_sample(sample)

        keys = jax.random.split(key, task.horizon + 1)
        return collect_transitions(task, act, (*task.reset(keys[0]), jnp.array(True)), keys[1:])[1]

    def evaluate_support(self, params: PyTree, key: Array, task: Task) -> FewShotEvaluation:
        """Return REINFORCE's surrogate loss and the mean return of `params` on `task`, sampled with `key`."""
        collect_episodes = jax.vmap(self.collect_episode, in_axes=(None, 0, None), out_axes=1)
        keys = jax.random.split(key, self.rollouts)
        transitions, mask = collect_episodes(jax.lax.stop_gradient(params), keys, task)
        returns = compute_discounted_sums(transitions.reward, ~mask, self.gamma)
        baseline = compute_masked_mean(returns, mask, axis=1)  # of the episodes that reach each time step
        advantage = standardize_masked(returns - baseline[:, None], mask)
        outputs = self.network(params, transitions.observation)
        log_prob = jax.vmap(jax.vmap(task.actions.log_prob))(outputs, transitions.action)
        # This ratio is always 1, and has the gradient of log π. Its second derivative is the one MAML needs.
        ratio = jnp.exp(log_prob - jax.lax.stop_gradient(log_prob))
        loss = -compute_masked_mean(ratio * advantage, mask)
        return FewShotEvaluation(loss, transitions.reward.sum(axis=0).mean(), mask.sum())

    evaluate_query = evaluate_support


@settings
class FewShot:
    """The inner loop U(θ, T) that `MAML` and `Baldwinian` share: gradient descent on a task's support set."""

    problem: FewShotProblem  # the task distribution and its loss
    alpha: NonNegative = 0.01  # the step size α
    inner_steps: NonNegativeInt = 1  # the number of gradient steps

    def adapt(self, params: PyTree, key: Array, task: PyTree) -> tuple[PyTree, Array]:
        """Return U(θ, T) for θ = `params` and T = `task`, and the step count of the data from `key`."""

        def compute_loss(params: PyTree, key: Array) -> tuple[Array, Array]:
            evaluation = self.problem.evaluate_support(params, key, task)
            return evaluation.loss, evaluation.step_count

        total_step_count = jnp.int32(0)
        for i in range(self.inner_steps):
            gradient, step_count = jax.grad(compute_loss, has_aux=True)(params, jax.random.fold_in(key, i))
            params = jax.tree.map(lambda w, g: w - self.alpha * g, params, gradient)
            total_step_count += step_count
        return params, total_step_count

    def evaluate_adapted(self, params: PyTree, key: Array, task_count: int) -> FewShotEvaluation:
        """Return the mean query loss and score of U(`params`, T), over `task_count` tasks T from `key`."""

        def evaluate_task(keys: Array, task: PyTree) -> FewShotEvaluation:
            adapted_params, inner_step_count = self.adapt(params, keys[0], task)
            query = self.problem.evaluate_query(adapted_params, keys[1], task)
            return query._replace(step_count=inner_step_count + query.step_count)

        task_key, data_key = jax.random.split(key)
        tasks = self.problem.draw(task_key, task_count)
        results = jax.vmap(evaluate_task)(jax.random.split(data_key, (task_count, 2)), tasks)
        return FewShotEvaluation(results.loss.mean(), results.score.mean(), results.step_count.sum())

    def test(self, key: Array, genome: Array) -> dict[str, Array]:
        """Return the mean score of `genome` after ("score") and before adaptation to tasks from `key`."""
        params, task_count = self.problem.agent.develop(genome), max(4, 2000 // self.problem.max_step_count)
        without_adaptation = FewShot(self.problem, inner_steps=0)
        return {
            "score": self.evaluate_adapted(params, key, task_count).score,
            "before": without_adaptation.evaluate_adapted(params, key, task_count).score,
        }


@settings
class MAML:
    """The MAML objective, the mean loss after adaptation, as a problem for `GradientDescent`.

    Its gradient passes through the gradient steps of the inner loop, so it contains second derivatives.
    """

    learner: FewShot  # the inner loop and its task distribution
    tasks: Annotated[Count, Size.INNER_EPISODES] = 25  # tasks sampled for each update (the meta-batch size)
    pretrain: bool = False  # the baseline: minimise the loss before adaptation, and adapt only in the test

    @property
    def agent(self) -> Policy:
        return self.learner.problem.agent

    @property
    def training_learner(self) -> FewShot:
        """The inner loop during training, which takes no step if `pretrain` is set."""
        return FewShot(self.learner.problem, inner_steps=0) if self.pretrain else self.learner

    @property
    def updates_per_iteration(self) -> int:
        steps_per_update = (
            self.tasks * (self.training_learner.inner_steps + 1) * self.learner.problem.max_step_count
        )
        return max(1, 50_000 // steps_per_update)

    def init_params(self, key: Array) -> tuple[Array, PyTree, None]:
        """Return the training key and the initial θ, both from `key`. There is no fixed dataset."""
        key, init_key = jax.random.split(key)
        return key, self.agent.network.init(init_key), None

    def split_key(self, key: Array) -> tuple[Array, Array]:
        """Return the successor of `key`, and one key per update."""
        keys = jax.random.split(key, self.updates_per_iteration + 1)
        return keys[0], keys[1:]

    def compute_loss(self, params: PyTree, key: Array, dataset: None) -> tuple[Array, Array]:
        """Return the mean loss of U(`params`, T) over tasks T sampled with `key`, and the steps used."""
        evaluation = self.training_learner.evaluate_adapted(params, key, self.tasks)
        return evaluation.loss, evaluation.step_count

    def test(self, key: Array, params: PyTree) -> dict[str, Array]:
        """Return the scores of `params` after and before adaptation, on new tasks sampled with `key`."""
        return self.learner.test(key, self.agent.encode(params))


@settings
class Baldwinian:
    """An evaluator whose fitness is the score after adaptation. The adapted weights are not inherited.

    Unlike `MAML`, it needs no second derivative.
    """

    learner: FewShot  # the inner loop and its task distribution
    tasks: Annotated[Count, Size.INNER_EPISODES] = 25  # tasks per generation, shared by all genomes

    @property
    def agent(self) -> Policy:
        return self.learner.problem.agent

    def init(self, key: Array) -> tuple[Array, None]:
        """Return an initial genome drawn from `key`, and no carry."""
        return self.agent.init(key), None

    def __call__(self, key: Array, carry: None, population: Array) -> tuple[None, Scores]:
        """Return no carry, and the scores of `population` on tasks sampled with `key`."""
        results = jax.lax.map(
            lambda genome: self.learner.evaluate_adapted(self.agent.develop(genome), key, self.tasks),
            population,
            batch_size=None if is_on_cpu() else len(population),
        )
        return None, Scores(results.score, results.step_count)

    def test(self, key: Array, genome: Array) -> dict[str, Array]:
        """Return the mean score of `genome` after ("score") and before adaptation to tasks from `key`."""
        return self.learner.test(key, genome)
