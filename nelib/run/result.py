"""The result of a run, live or loaded, from which the champion and its policy are rebuilt."""

from collections.abc import Callable
from typing import Any

import jax

from nelib.core import NelibError, PyTree
from nelib.core.errors import format_error
from nelib.run.policy_export import export_policy
from nelib.storage.checkpoint import CONFIG_FILE, RunRecord
from nelib.storage.serialization import deserialize_settings


class Result(RunRecord):
    """The fields of `RunRecord`, together with the agent, the champion and its policy."""

    @property
    def seed(self) -> int:
        """The seed of the run."""
        return int(self.config["seed"])

    @property
    def agent(self) -> Any:
        """The agent, rebuilt from its description in `config`."""
        return deserialize_settings(self.config["agent"])

    @property
    def champion(self) -> PyTree:
        """The champion's genome: `genes` in the pytree structure that the agent expects."""
        if len(self.genes) == 1:
            return self.genes[0]
        return jax.tree.unflatten(
            jax.tree.structure(jax.eval_shape(self.agent.init, jax.random.key(0))), self.genes
        )

    def policy(self, seed: int | None = None) -> Callable[[Any], Any]:
        """Return the champion as a function from one raw observation to an action.

        The function keeps the agent's memory, so create a new one for each episode. `seed` matters only to a
        stochastic agent.
        """
        try:
            return export_policy(self.agent, self.champion, self.config["interface"], seed)
        except (TypeError, ValueError, KeyError) as error:
            raise NelibError(
                f"the champion does not fit the agent in {CONFIG_FILE} ({format_error(error)})"
            ) from error
