"""Interoperation with EvoJAX (Tang et al. 2022): its solvers as searches, and its Trainer on any devices."""

import logging
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import jax
import jax.extend.core
import jax.numpy as jnp
import numpy as np
from evojax import Trainer, sim_mgr
from jax import Array

from nelib.core import NelibError, PyTree
from nelib.tasks.evojax import FromEvoJAX, ToEvoJAX

__all__ = ["EVOJAX_LOGGER", "FromEvoJAX", "Solver", "ToEvoJAX", "run_evojax_trainer"]

# Pass this as `logger`. An EvoJAX object that is given no logger enables logging for the whole process.
EVOJAX_LOGGER = logging.getLogger(__name__)

# EvoJAX's policies are flax modules. Colab's flax 0.11.2 calls this function in jax.core, where JAX 0.11
# no longer exports it.
vars(jax.core)["get_opaque_trace_state"] = jax.extend.core.get_opaque_trace_state


class SolverState(NamedTuple):
    """The state of a `Solver`, from which the EvoJAX solver can be reconstructed."""

    seed: Array  # the EvoJAX solver's seed
    origin: Array  # (genes,): added to every genome, because EvoJAX's solvers start at zero
    fitness: Any  # every fitness value passed to `tell` so far, in order, padded with NaN
    best: Array  # (genes,): the solver's `best_params`, plus `origin`


class Solver:
    """An EvoJAX solver as a nelib search, for example `Solver(PGPE, pop_size=64, optimizer="adam")`.

    An EvoJAX solver is mutable and cannot always be saved. It is determined by its seed and the fitness
    values that it received, so those are the state, and a resumed run replays them to a new solver.

    Args:
        kind: The solver's class, from `evojax.algo`.
        **options: Its keyword arguments, except `param_size`, `seed` and `logger`.
    """

    inherits, on_host = False, True

    def __init__(self, kind: Callable[..., Any], **options: Any) -> None:
        self.kind, self.options = kind, options
        self._solver: Any = None
        self._state: SolverState | None = None  # the state to which `_solver` corresponds

    def init(self, key: Array, origin: Array) -> SolverState:
        """Return the initial state, centred on the genome `origin`, with a seed sampled with `key`."""
        seed = jax.random.randint(key, (), 0, 2**31 - 1)
        return SolverState(seed, origin, jnp.full(1024, jnp.nan), origin)

    def ask(self, key: Array, state: SolverState) -> Array:
        """Return the population (pop_size, genes) of `state`. The solver has its own seed, not `key`."""
        if state is not self._state:
            self._solver = self.kind(
                param_size=len(state.origin), seed=int(state.seed), logger=EVOJAX_LOGGER, **self.options
            )
            for fitness in np.reshape(state.fitness[~np.isnan(state.fitness)], (-1, self._solver.pop_size)):
                self._solver.ask()
                self._solver.tell(jnp.asarray(fitness))
        self._state = None
        return state.origin + self._solver.ask()

    def tell(self, key: Array, state: SolverState, population: Array, fitness: Array) -> SolverState:
        """Return `state` updated with the `fitness` of the last `population`. `key` is unused."""
        fitness = jnp.where(jnp.isnan(fitness), jnp.finfo(jnp.float32).min, fitness)
        self._solver.tell(fitness)
        best = state.origin + self._solver.best_params
        history = np.append(state.fitness[~np.isnan(state.fitness)], fitness)
        padding = max(1024, 2 ** len(history).bit_length()) - len(history)  # each new length recompiles
        self._state = state._replace(fitness=np.pad(history, (0, padding), constant_values=np.nan), best=best)
        return self._state

    def best(self, state: SolverState) -> Array:
        """Return the solver's best genome in `state`."""
        return state.best


def _merge_device_axis(state: PyTree) -> PyTree:
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), state)


def run_evojax_trainer(policy: Any, solver: Any, task: Any, generations: int, **options: Any) -> float:
    """Run EvoJAX's Trainer, and return the mean return of `solver.best_params` on held-out episodes.

    Args:
        policy: An EvoJAX policy.
        solver: An EvoJAX solver, whose `pop_size` is a multiple of the number of devices.
        task: An EvoJAX task, such as `ToEvoJAX(task)`, for both training and testing.
        generations: The number of generations.
        **options: Further keyword arguments of `evojax.Trainer`.
    """
    device_count = jax.local_device_count()
    if solver.pop_size % device_count:
        raise NelibError(f"pop_size={solver.pop_size} must be a multiple of the {device_count} devices")
    # On several devices, EvoJAX 0.2.17 calls a function here that JAX no longer has.
    sim_mgr.merge_state_from_pmap = jax.jit(_merge_device_axis)
    with TemporaryDirectory() as log_directory:  # the Trainer always saves its champion
        # By default it reports the maximum of its periodic tests, which has selection bias.
        defaults = {
            "log_dir": log_directory,
            "logger": EVOJAX_LOGGER,
            "n_evaluations": -(-100 // device_count) * device_count,
            "test_interval": generations + 1,
        }
        return float(Trainer(policy, solver, task, task, generations, **defaults | options).run())
