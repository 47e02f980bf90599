"""MNIST classification, as an evaluator for searches and as a problem for `GradientDescent`.

One step is one forward pass of one image through one network. A backward pass costs about two forward passes,
so gradient descent counts three steps per image.
"""

from typing import Annotated

import jax
import jax.numpy as jnp
from jax import Array
from optax.losses import softmax_cross_entropy_with_integer_labels as cross_entropy

from nelib.core import Discrete, PyTree, Scores, TaskTraits, TestSchedule
from nelib.core.actions import INVALID_ACTION
from nelib.core.device import is_on_cpu
from nelib.core.settings import Size, require_between, require_one_of, settings
from nelib.nets import DigitNet, Policy
from nelib.nets.mlp import Layer
from nelib.run.gradient_descent import split_sequentially
from nelib.tasks.mnist import MNISTSplit, get_mnist_directory, load_mnist, load_mnist_sample

STEPS_PER_GRADIENT = 3  # for each image


@settings
class PreconditionedPolicy(Policy):
    """The lecture's network, reparameterised so that its genes have similar sensitivity and share one σ.

    `network` is a `DigitNet`, and `actions` are the ten classes.
    """

    def init(self, key: Array) -> Array:
        """Return a genome drawn from `key`, with small weights in the two convolutional layers."""
        first, second, last = self.network.init(key)
        return self.encode([first._replace(w=first.w / 6), second._replace(w=second.w / 2), last])

    def develop(self, genome: Array) -> list[Layer]:
        """Return the layers of `genome`: the first scaled by 3, the others with zero-mean weights."""
        # The first layer has few inputs, and needs larger weights. The other layers' inputs are all positive,
        # so unless a neuron's weights sum to zero, a change in their mean dominates every other change.
        first, *others = super().develop(genome)
        return [Layer(3 * first.w, 3 * first.b), *(Layer(w - w.mean(axis=0), b) for w, b in others)]


@settings
class MNISTClassification:
    """The fitness is minus the cross-entropy on a minibatch, which all individuals of a generation share.

    `GradientDescent` minimises the same cross-entropy. The test score is the accuracy on the test set.
    """

    images: Annotated[str, require_one_of("sample", "full")] = (
        "sample"  # the shipped sample, or the downloaded set
    )
    batch_size: Annotated[int, require_between(1, 60_000), Size.BATCH] = 16  # images in a minibatch

    agent = PreconditionedPolicy(DigitNet(), Discrete(10))
    traits = TaskTraits(test_schedule=TestSchedule(0, 1, 1.5))  # one test covers the whole test set
    updates_per_iteration = 10

    def load_splits(self) -> tuple[MNISTSplit, MNISTSplit]:
        """Return the training set and the test set."""
        return load_mnist_sample() if self.images == "sample" else load_mnist(get_mnist_directory())

    def sample_minibatch(self, key: Array, size: int) -> tuple[Array, Array]:
        """Return `size` training images (size, 784) and their labels, sampled uniformly with `key`."""
        images, labels = self.load_splits()[0]
        indices = jax.random.randint(key, (size,), 0, len(labels))
        return jnp.asarray(images)[indices], jnp.asarray(labels, int)[indices]

    def compute_cross_entropies(self, genome: Array, images: Array, labels: Array) -> Array:
        """Return the cross-entropy of `genome` for each of `images` (n, 784) and `labels` (n,)."""
        return cross_entropy(DigitNet()(self.agent.develop(genome), images), labels)

    def score_population(self, population: Array, images: Array, labels: Array) -> Scores:
        """Return minus the mean cross-entropy of each genome in `population` on `images` and `labels`."""
        losses = jax.lax.map(
            lambda genome: self.compute_cross_entropies(genome, images, labels).mean(),
            population,
            batch_size=None if is_on_cpu() else 128,  # a CPU is fastest with one network at a time
        )
        return Scores(-losses, jnp.full(len(population), self.batch_size))

    def predict_labels(self, genome: Array, images: Array) -> Array:
        """Return the most probable digit under `genome` for each of `images` (n, 784)."""
        params = self.agent.develop(genome)
        return jax.lax.map(
            lambda x: self.agent.actions.greedy(DigitNet()(params, x)), jnp.asarray(images), batch_size=50
        )

    def init(self, key: Array) -> tuple[Array, PyTree]:
        """Return an initial genome drawn from `key`, and no carry."""
        return self.agent.init(key), None

    def __call__(self, key: Array, carry: PyTree, population: Array, /) -> tuple[PyTree, Scores]:
        """Return no carry, and the scores of `population` on a minibatch sampled with `key`."""
        return None, self.score_population(population, *self.sample_minibatch(key, self.batch_size))

    def test(self, key: Array, genome: Array) -> Array:
        """Return for each test image 1 if `genome` classifies it correctly, else 0, or NaN for NaN logits."""
        images, labels = self.load_splits()[1]
        predictions = self.predict_labels(genome, jnp.asarray(images))
        return jnp.where(predictions == INVALID_ACTION, jnp.nan, predictions == labels)

    def init_params(self, key: Array) -> tuple[Array, Array, None]:
        """Return the training key, and the genome from which `Evolution` starts with the same `key`."""
        key, init_key, _ = jax.random.split(key, 3)
        return key, self.agent.init(init_key), None

    def split_key(self, key: Array) -> tuple[Array, Array]:
        """Return the successor of `key`, and the keys of the minibatches (updates_per_iteration, 1)."""
        return split_sequentially(key, self.updates_per_iteration, 1)

    def compute_loss(self, genome: Array, keys: Array, dataset: None, /) -> tuple[Array, int]:
        """Return the mean cross-entropy of `genome` on the minibatch of `keys`, and its step count."""
        losses = self.compute_cross_entropies(genome, *self.sample_minibatch(keys[0], self.batch_size))
        return losses.mean(), STEPS_PER_GRADIENT * self.batch_size


@settings
class MNISTHardExamples(MNISTClassification):
    """`MNISTClassification` with hard example mining, because easy images do not separate individuals.

    The carry is the mean genome of the previous generation. Each minibatch is sampled from a larger pool, in
    proportion to the probability that this genome assigns to wrong labels.
    """

    pool: Annotated[int, require_between(2, 1000)] = 8  # the size of the pool, in minibatches

    def init(self, key: Array) -> tuple[Array, Array]:
        """Return an initial genome drawn from `key`, and the same genome as the carry."""
        return self.agent.init(key), self.agent.init(key)

    def __call__(self, key: Array, mean_genome: Array, population: Array, /) -> tuple[Array, Scores]:
        """Return the mean and the scores of `population`, on images that are hard for `mean_genome`."""
        pool_key, choice_key = jax.random.split(key)
        images, labels = self.sample_minibatch(pool_key, self.pool * self.batch_size)
        weights = 1 - jnp.exp(-self.compute_cross_entropies(mean_genome, images, labels)) + 1e-6
        indices = jax.random.choice(choice_key, len(labels), (self.batch_size,), replace=False, p=weights)
        scores = self.score_population(population, images[indices], labels[indices])
        # The forward passes over the pool count as steps of the first individual.
        return population.mean(axis=0), scores._replace(steps=scores.steps.at[0].add(len(labels)))
