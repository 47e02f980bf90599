"""Reinforcement-learning algorithms. Each defines `act` and `update`, and `nelib.run.Learning` runs it."""

from nelib.rl.a2c import A2C
from nelib.rl.ddpg import DDPG
from nelib.rl.dqn import DQN
from nelib.rl.ppo import PPO, compute_clipped_objective
from nelib.rl.q_learning import QLearning
from nelib.rl.reinforce import Reinforce
from nelib.rl.returns import compute_td_target, sample_epsilon_greedy

__all__ = [
    "A2C",
    "DDPG",
    "DQN",
    "PPO",
    "QLearning",
    "Reinforce",
    "compute_clipped_objective",
    "compute_td_target",
    "sample_epsilon_greedy",
]
