"""Migrations from format 1 to format 2. They use format 1's names, whatever the code calls those now."""

from typing import Any


def migrate_cma_state(config: dict[str, Any], state: list[Any]) -> list[Any]:
    """Drop from `state` the leaves that only evosax's CMA-ES had: best solution, best fitness, population."""
    method = config["method"].get("before", config["method"])
    search = method.get("search")
    leaf_count = (
        {"CMAES": 11, "SepCMAES": 10}.get(search.get("type", "")) if isinstance(search, dict) else None
    )
    if leaf_count is None or not state:
        return state
    key, *search_state = state[: 1 + leaf_count]
    return [key, *search_state[2:-1], *state[1 + leaf_count :]]


def add_step_counter(state: list[Any], leaf_paths: list[str]) -> list[Any]:
    """Insert into a learner's `state` the step counter that a user's EvoJAX task lacked in format 1.

    `leaf_paths` are the key paths of the current state's leaves. Only the method knows them, so this
    migration applies on resuming.
    """
    indices = [
        i for i, path in enumerate(leaf_paths) if path.startswith(".envs.state") and path.endswith(".steps")
    ]
    if len(leaf_paths) != len(state) + 1 or not indices:
        return state
    return [*state[: indices[-1]], state[leaf_paths.index(".envs.step_count") - 1], *state[indices[-1] :]]


def bound_graph_actions(agent: Any) -> Any:
    """Limit unbounded actions in the description `agent` to [-1, 1], all that a NEAT network reached."""
    if not isinstance(agent, dict):
        return agent
    agent = {name: bound_graph_actions(part) for name, part in agent.items()}
    is_graph = agent.get("type") == "GraphPolicy"
    is_bounded = is_graph and agent["graph"]["activations"][0] not in ("relu", "identity", "abs")
    if (is_bounded or agent.get("type") == "Acting") and (actions := agent["actions"])["type"] == "Box":
        bounds = zip(map(float, actions["low"]), map(float, actions["high"]), strict=True)
        low, high = zip(*((a, b) if b - a < 1e30 else (-1.0, 1.0) for a, b in bounds), strict=True)
        agent["actions"] = actions | {"low": list(low), "high": list(high)}
    return agent
