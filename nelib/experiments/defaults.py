"""The hyperparameters that the standard methods were published with. Nothing here loads JAX."""

from nelib.experiments.experiment import Settings

# No paper ran these small tasks, so the size `paper` uses each method's published hyperparameters.
# docs/experiments.md gives the sources, and says which values are unverified.
PUBLISHED_SETTINGS: dict[str, Settings] = {
    "es": {
        "population": 10_000,
        "episodes": 1,
        "sigma": 0.02,
        "learning_rate": 0.01,
        "weight_decay": 0.005,
        "hidden": (64, 64),
        "activation": "tanh",
        "generations": 500,
    },
    "ga": {"population": 1000, "episodes": 1, "truncation": 0.02, "sigma": 0.002, "generations": 1000},
    "dqn": {
        "learning_rate": 2.5e-4,
        "half_life": 1e12,
        "batch_size": 32,
        "buffer_size": 10**6,
        "num_envs": 4,
        "gamma": 0.99,
        "tau": 1e-4,
        "epsilon": 0.1,
        "exploration": 1e6,
        "steps": 1e7,
    },
    "ppo": {
        "learning_rate": 3e-4,
        "half_life": 1e12,
        "num_envs": 1,
        "unroll_length": 2048,
        "epochs": 10,
        "minibatches": 32,
        "gamma": 0.99,
        "gae_lambda": 0.95,
        "entropy": 0.0,
        "hidden": (64, 64),
        "activation": "tanh",
        "steps": 1e6,
    },
    "ddpg": {
        "learning_rate": 5e-5,
        "critic_learning_rate": 5e-4,
        "gamma": 0.99,
        "tau": 0.001,
        "batch_size": 128,
        "buffer_size": 10**6,
        "num_envs": 1,
        "hidden": (128, 128),
        "steps": 2e6,
    },
}
