"""Rollouts, evaluators, the training loops, and `Run`, which trains, tests and saves a method."""

from nelib.run.backend.compilation import compile_function
from nelib.run.budget import Budget
from nelib.run.evaluators import Episodes, Objective
from nelib.run.evolution import Evolution, evolve
from nelib.run.gradient_descent import FitnessProblem, GradientDescent, GradientProblem
from nelib.run.lamarckian import LamarckianEpisodes
from nelib.run.learning import Learning
from nelib.run.multi_task import MultiTaskEpisodes
from nelib.run.normalising import Normalised, NormalisedEpisodes
from nelib.run.policy_export import TaskSpec
from nelib.run.result import Result
from nelib.run.rollout import run_episodes
from nelib.run.run import Run
from nelib.run.single_episode import Episode, record, run_episode
from nelib.run.vector_env import create_transition, step_task

__all__ = [
    "Budget",
    "Episode",
    "Episodes",
    "Evolution",
    "FitnessProblem",
    "GradientDescent",
    "GradientProblem",
    "LamarckianEpisodes",
    "Learning",
    "MultiTaskEpisodes",
    "Normalised",
    "NormalisedEpisodes",
    "Objective",
    "Result",
    "Run",
    "TaskSpec",
    "compile_function",
    "create_transition",
    "evolve",
    "record",
    "run_episode",
    "run_episodes",
    "step_task",
]
