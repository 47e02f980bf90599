"""PGPE and SNES from the evosax library, behind one adapter."""

from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from nelib.core import NelibError, PyTree
from nelib.core.settings import AtLeastTwo, EvenCount, Positive, Size, settings
from nelib.search.ranks import best_first, is_flat, replace_non_finite


class EvosaxState(NamedTuple):
    """An evosax state and its next population.

    evosax's `ask` updates its state and nelib's may not, so each population is sampled one step early.
    """

    strategy_state: PyTree  # the evosax algorithm's own state
    population: Array  # (population, genes) what the next `ask` returns


@settings
class _Adapter:
    """A search that delegates to the evosax algorithm named by `algorithm`."""

    population: Annotated[AtLeastTwo, Size.POPULATION] = 64  # population size, at least 4
    sigma: Positive = 0.1  # initial standard deviation, which is then adapted for each gene

    inherits = False
    algorithm = ""

    def __post_init__(self) -> None:
        if self.population < 4:
            raise NelibError(
                f"population must be at least 4 for {type(self).__name__}, not {self.population}"
            )

    def get_options(self) -> dict[str, Any]:
        """Return further keyword arguments for the evosax algorithm."""
        return {}

    def compute_losses(self, fitness: Array) -> Array:
        """Convert `fitness` to the losses that evosax minimises."""
        return -replace_non_finite(fitness)

    def _create_strategy(self, solution: Array) -> tuple[Any, Any]:
        # Imported lazily, because it takes half a second. Its module-level arrays must not be tracers.
        with jax.ensure_compile_time_eval():
            from evosax import algorithms

        strategy = getattr(algorithms, self.algorithm)(self.population, solution, **self.get_options())
        return strategy, strategy.default_params.replace(std_init=self.sigma)

    def init(self, key: Array, origin: Array) -> EvosaxState:
        """Return the initial state, with mean `origin` (genes,)."""
        strategy, params = self._create_strategy(origin)
        population, strategy_state = strategy.ask(key, strategy.init(key, origin, params), params)
        return EvosaxState(strategy_state, population)

    def ask(self, key: Array, state: EvosaxState) -> Array:
        """Return the population sampled in advance, shape (population, genes)."""
        return state.population

    def tell(self, key: Array, state: EvosaxState, population: Array, fitness: Array) -> EvosaxState:
        """Update the distribution unless all of `fitness` is tied, and sample the next population."""
        strategy, params = self._create_strategy(population[0])
        updated, _ = strategy.tell(
            key, population, self.compute_losses(fitness), state.strategy_state, params
        )
        updated = jax.tree.map(
            lambda old, new: jnp.where(is_flat(fitness), old, new), state.strategy_state, updated
        )
        # evosax divides by the step sizes, which must stay above the rounding error of the mean.
        updated = updated.replace(std=jnp.clip(updated.std, 1e-6 * jnp.abs(updated.mean) + 1e-15, 1e8))
        population, updated = strategy.ask(key, updated, params)
        return EvosaxState(updated, population)

    def best(self, state: EvosaxState) -> Array:
        """Return the distribution's mean."""
        return jnp.asarray(state.strategy_state.mean)


@settings
class SNES(_Adapter):
    """Separable natural evolution strategy: natural gradient ascent with a step size for each gene."""

    algorithm = "SNES"

    def compute_losses(self, fitness: Array) -> Array:
        """Return distinct ranks of `fitness`. With ties, evosax's weights would lose their sum."""
        return jnp.argsort(best_first(fitness)).astype(float)


@settings
class PGPE(_Adapter):
    """Policy gradients with parameter-based exploration: antithetic sampling, with a σ for each gene."""

    population: Annotated[EvenCount, Size.POPULATION] = 64  # twice the number of antithetic pairs
    learning_rate: Positive = 0.03  # Adam's step size for the mean

    algorithm = "PGPE"

    def get_options(self) -> dict[str, Any]:
        """Return the optimizer of the mean, as a keyword argument for evosax."""
        return {"optimizer": optax.adam(self.learning_rate)}
