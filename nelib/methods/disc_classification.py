"""A small binary classification problem, for studying generalisation, size limits and gradients in NEAT."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Genome, PyTree, Scores
from nelib.core.settings import Count, Fraction, NonNegativeInt, Positive, settings
from nelib.nets import MLP, GraphPolicy
from nelib.rl.optimizer import TrainState, apply_adam_step, create_train_state

DISC_RADIUS = 0.8  # so that the disc covers half of the square

type _Predictor = Callable[[Array], Array]  # a point (2,) -> the probability that it is inside the disc


class LabelledPoints(NamedTuple):
    """A dataset of points in the plane."""

    x: Array  # (n, 2), in the square from -1 to 1
    label: Array  # (n,), True inside the disc


@settings
class Disc:
    """A distribution of small datasets with label noise. The label says whether a point is inside a disc."""

    examples: Count = 40  # points in a dataset
    mislabelled: Fraction = 0.15  # the probability that a label is flipped

    def draw(self, key: Array) -> LabelledPoints:
        """Return a dataset of uniformly distributed points, sampled with `key`."""
        point_key, flip_key = jax.random.split(key)
        x = jax.random.uniform(point_key, (self.examples, 2), minval=-1)
        is_flipped = jax.random.uniform(flip_key, (self.examples,)) < self.mislabelled
        return LabelledPoints(x, (jnp.linalg.norm(x, axis=1) < DISC_RADIUS) ^ is_flipped)


def _compute_squared_error(predict: _Predictor, dataset: LabelledPoints) -> Array:
    """Return the mean squared error between the probabilities of `predict` and the labels of `dataset`."""
    return jnp.mean((jax.vmap(predict)(dataset.x) - dataset.label) ** 2)


def _compute_test_accuracy(predict: _Predictor, key: Array) -> Array:
    """Return the accuracy of `predict` on 200 new points with true labels, sampled with `key`."""
    dataset = Disc(200, 0.0).draw(key)
    probabilities = jax.vmap(predict)(dataset.x)
    return jnp.mean(jnp.where(jnp.isnan(probabilities), jnp.nan, (probabilities > 0.5) == dataset.label))


def apply_link_budget(fitness: Array, link_count: Array, budget: int) -> Array:
    """Return `fitness`, in [0, 1], where `link_count` is within `budget`, and minus the excess elsewhere."""
    return jnp.where(link_count <= budget, fitness, budget - link_count)


@settings
class DiscClassification:
    """An evaluator whose fitness is 1 minus the mean squared error on a training set, which is the carry.

    One step is one pass over the training set.
    """

    agent: GraphPolicy  # with 2 inputs and 1 output, the probability
    disc: Disc  # the distribution of the training set
    gradient_steps: NonNegativeInt = (
        0  # Adam steps on each network's weights, which its offspring inherit (Lamarckian)
    )
    learning_rate: Positive = 0.05  # the step size of those Adam steps
    max_links: NonNegativeInt = 0  # the budget of enabled links, or 0 for no limit
    # (fitness, link counts, max_links) -> the fitness that selection uses
    constrain: Callable[[Array, Array, int], Array] = apply_link_budget

    @property
    def requires_inheritance(self) -> bool:
        """Whether the scores hold the trained genomes to breed from."""
        return self.gradient_steps > 0

    def create_predictor(self, genome: Genome) -> _Predictor:
        """Return the function from a point (2,) to the output of the network of `genome`."""
        params = self.agent.develop(genome)
        return lambda x: self.agent.graph(params, x)[0]

    def train_weights(self, genome: Genome, dataset: LabelledPoints) -> Genome:
        """Return `genome` with the same topology, and its weights trained on `dataset` by backpropagation."""

        def replace_weights(weights: Array) -> Genome:
            return genome._replace(link=genome.link | {"weight": weights})

        def compute_loss(weights: Array) -> Array:
            return _compute_squared_error(self.create_predictor(replace_weights(weights)), dataset)

        def update(_: Array, state: TrainState) -> TrainState:
            return apply_adam_step(state, compute_loss, self.learning_rate)

        state = jax.lax.fori_loop(0, self.gradient_steps, update, create_train_state(genome.link["weight"]))
        return replace_weights(state.params)

    def init(self, key: Array) -> tuple[Genome, LabelledPoints]:
        """Return an initial genome and the training set, both drawn from `key`."""
        return self.agent.init(key), self.disc.draw(key)

    def __call__(
        self, key: Array, dataset: LabelledPoints, population: Genome
    ) -> tuple[LabelledPoints, Scores]:
        """Return `dataset`, and the scores of `population` on it."""
        if self.gradient_steps:
            population = jax.vmap(self.train_weights, in_axes=(0, None))(population, dataset)
        errors = jax.vmap(lambda x: _compute_squared_error(self.create_predictor(x), dataset))(population)
        fitness = 1 - errors
        if self.max_links:
            fitness = self.constrain(fitness, population.enabled.sum(axis=1), self.max_links)
        step_counts = jnp.full(len(fitness), 1 + self.gradient_steps)
        return dataset, Scores(fitness, step_counts, population if self.gradient_steps else None)

    def test(self, key: Array, genome: Genome) -> Array:
        """Return the accuracy of `genome` on new points sampled with `key`."""
        return _compute_test_accuracy(self.create_predictor(genome), key)


@settings
class FixedNetworkClassification:
    """The baseline, as a problem for `GradientDescent`: a fixed topology, trained on the whole dataset."""

    network: MLP  # with 2 inputs and 1 output, the logit
    disc: Disc  # the distribution of the training set

    updates_per_iteration = 20

    def create_predictor(self, params: PyTree) -> _Predictor:
        """Return the function from a point (2,) to the probability that the network with `params` gives."""
        return lambda x: jax.nn.sigmoid(self.network(params, x)[0])

    def init_params(self, key: Array) -> tuple[None, PyTree, LabelledPoints]:
        """Return the initial weights, and the training set that `Evolution` samples with the same `key`."""
        init_key, data_key, _ = jax.random.split(key, 3)
        return None, self.network.init(init_key), self.disc.draw(data_key)

    def split_key(self, key: None) -> tuple[None, None]:
        """Return no keys, because the loss is deterministic."""
        return None, None

    def compute_loss(self, params: PyTree, key: None, dataset: LabelledPoints) -> tuple[Array, int]:
        """Return the mean squared error of `params` on `dataset`. One pass over `dataset` is one step."""
        return _compute_squared_error(self.create_predictor(params), dataset), 1

    def compute_fitness(self, params: PyTree, dataset: LabelledPoints) -> Array:
        """Return 1 minus the mean squared error of `params` on `dataset`, like `DiscClassification`."""
        return 1 - _compute_squared_error(self.create_predictor(params), dataset)

    def test(self, key: Array, params: PyTree) -> Array:
        """Return the accuracy of `params` on new points sampled with `key`."""
        return _compute_test_accuracy(self.create_predictor(params), key)
