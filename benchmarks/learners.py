"""Benchmark one library's PPO or DQN on CartPole, with 64-64 networks and equal settings.

Each `train_*` generator takes STEPS_PER_ROUND environment steps with their updates, then yields a
function that builds the current policy. The script prints steps per second or, given a seed, the mean
return of the policy after learning, in Gymnasium's own CartPole-v1.
"""

import json
import sys
from collections.abc import Callable, Iterator

import gymnasium
import numpy as np
from timing import measure_median_seconds

Trainer = Iterator[Callable[[], Callable]]
STEPS_PER_ROUND, LEARNING_RATE, GAMMA = 8192, 1e-3, 0.99
NUM_ENVS, UNROLL_LENGTH, EPOCHS, MINIBATCHES, ENTROPY = 16, 64, 4, 8, 0.01  # PPO
DQN_NUM_ENVS, BATCH_SIZE, BUFFER_SIZE, TAU, EXPLORATION = 8, 64, 100_000, 0.02, 20_000
ROUND_COUNT = 25


def train_nelib(method: str, seed: int) -> Trainer:
    import jax

    from nelib.nets import MLP
    from nelib.rl import DQN, PPO
    from nelib.run import Learning, Run
    from nelib.run.policy_export import describe_interface, export_policy
    from nelib.tasks import CartPole

    task, shared = CartPole(), {"learning_rate": LEARNING_RATE, "half_life": 1e12, "gamma": GAMMA}
    if method == "ppo":
        rollout_settings = {
            "num_envs": NUM_ENVS,
            "unroll_length": UNROLL_LENGTH,
            "epochs": EPOCHS,
            "minibatches": MINIBATCHES,
        }
        networks = MLP(4, (64, 64), 2), task.actions, MLP(4, (64, 64), 1)
        learner = PPO(*networks, entropy=ENTROPY, **shared, **rollout_settings)
    else:
        replay = {
            "num_envs": DQN_NUM_ENVS,
            "batch_size": BATCH_SIZE,
            "buffer_size": BUFFER_SIZE,
            "exploration": EXPLORATION,
        }
        learner = DQN(MLP(4, (64, 64), 2, "relu"), task.actions, tau=TAU, **shared, **replay)
    learning, steps = Learning(learner, task), 0
    for state, report in learning.iterate(Run(learning, seed).create_initial_state()):
        previous_steps, steps = steps, steps + report.steps
        if (
            steps // STEPS_PER_ROUND > previous_steps // STEPS_PER_ROUND
        ):  # a call of DQN's is 1,000 steps, so most rounds have 8,000
            jax.block_until_ready(state)
            yield lambda current_state=state: export_policy(
                learning.agent, learning.champion(current_state), describe_interface(task), 0
            )


def train_rejax(method: str, seed: int) -> Trainer:
    """Each round is one compiled loop, as in rejax's `train`, but without its periodic evaluation."""
    import jax
    import rejax

    shared = {
        "env": "CartPole-v1",
        "learning_rate": LEARNING_RATE,
        "gamma": GAMMA,
        "total_timesteps": ROUND_COUNT * STEPS_PER_ROUND,
    }
    if method == "ppo":
        rollout_settings = {"num_envs": NUM_ENVS, "num_steps": UNROLL_LENGTH, "num_epochs": EPOCHS}
        library_settings = {
            "num_minibatches": MINIBATCHES,
            "ent_coef": ENTROPY,
            "agent_kwargs": {"activation": "tanh"},
        }
        learner = rejax.PPO.create(**shared, **rollout_settings, **library_settings)
        iteration_count = STEPS_PER_ROUND // (NUM_ENVS * UNROLL_LENGTH)
    else:
        replay = {
            "num_envs": DQN_NUM_ENVS,
            "batch_size": BATCH_SIZE,
            "buffer_size": BUFFER_SIZE,
            "fill_buffer": BATCH_SIZE,
        }
        library_settings = {
            "polyak": 1 - TAU,
            "exploration_fraction": EXPLORATION / (ROUND_COUNT * STEPS_PER_ROUND),
        }
        learner = rejax.DQN.create(
            **shared, **replay, **library_settings, agent_kwargs={"activation": "relu"}
        )
        iteration_count = STEPS_PER_ROUND // DQN_NUM_ENVS

    @jax.jit
    def run_round(state):
        return jax.lax.fori_loop(0, iteration_count, lambda _, state: learner.train_iteration(state), state)

    def make_policy():
        act, keys = jax.jit(learner.make_act(state)), iter(np.arange(2 * 10**5, dtype="u4").reshape(-1, 2))
        return lambda observation: int(act(observation, next(keys)))

    state = learner.init_state(jax.random.PRNGKey(seed))
    while True:
        state = jax.block_until_ready(run_round(state))
        yield make_policy


def train_sb3(method: str, seed: int) -> Trainer:
    """On the CPU with one thread, which is its fastest for such networks. Its DQN has no double-Q pass."""
    import stable_baselines3
    import torch
    from stable_baselines3.common.env_util import make_vec_env

    torch.set_num_threads(1)
    envs = make_vec_env("CartPole-v1", NUM_ENVS if method == "ppo" else DQN_NUM_ENVS, seed)
    shared = {"learning_rate": LEARNING_RATE, "gamma": GAMMA, "seed": seed, "device": "cpu"}
    if method == "ppo":
        library_settings = {
            "n_steps": UNROLL_LENGTH,
            "n_epochs": EPOCHS,
            "batch_size": NUM_ENVS * UNROLL_LENGTH // MINIBATCHES,
        }
        agent = stable_baselines3.PPO("MlpPolicy", envs, ent_coef=ENTROPY, **shared, **library_settings)
    else:
        library_settings = {"batch_size": BATCH_SIZE, "buffer_size": BUFFER_SIZE, "train_freq": 1, "tau": TAU}
        agent = stable_baselines3.DQN(
            "MlpPolicy", envs, target_update_interval=DQN_NUM_ENVS, **shared, **library_settings
        )
        agent.exploration_schedule = lambda _: max(0.05, 1 - agent.num_timesteps / EXPLORATION)
    while True:
        agent.learn(STEPS_PER_ROUND, reset_num_timesteps=False)
        yield lambda: lambda observation: int(agent.predict(observation, deterministic=True)[0])


def compute_mean_return(act: Callable, episodes: int = 20) -> float:
    env, total = gymnasium.make("CartPole-v1"), 0.0
    for seed in range(episodes):
        (observation, _), done = env.reset(seed=seed), False
        while not done:
            observation, reward, *endings, _ = env.step(act(observation))
            total, done = total + reward, any(endings)
    return total / episodes


if __name__ == "__main__":
    method, *seed = json.loads(sys.argv[2])
    trainer = globals()[f"train_{sys.argv[1]}"](method, *(seed or [0]))
    if seed:
        print(compute_mean_return([next(trainer) for _ in range(ROUND_COUNT)][-1]()))
    else:
        steps = 8000 if (sys.argv[1], method) == ("nelib", "dqn") else STEPS_PER_ROUND
        print(steps / measure_median_seconds(lambda: next(trainer)))
