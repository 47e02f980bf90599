from .bipedal_walker import InputSubsetPolicy, WalkerEpisodes
from .contest import ActionDecoder
from .deep_ga import DeepGA, DeepRandomSearch, SeedChainAgent
from .disc_classification import Disc, DiscClassification, FixedNetworkClassification
from .entm import ENTM, MemoryReset, ShortTapeEpisodes, create_entm_controller, with_rows
from .erl import ERL, OUNoiseAgent, get_generation_log
from .es_hyperneat import AdaptiveESHyperNEAT
from .es_maml import ESMAML
from .floreano import FLOREANO_RULE_NAMES, FloreanoController, LapEpisodes, floreano_rule
from .haystack import Haystack
from .hyperneat import CPPN_SIZES, MOTOR_COORDINATES, SENSOR_COORDINATES, AdaptiveHyperNEAT, create_cppn
from .low_rank import LowRankES
from .maml import MAML, Baldwinian, FewShot, FewShotProblem, ReinforceProblem, SineWave, Sinusoids
from .maml_baldwin import ActorCriticAgent, MAMLBaldwin
from .mnist_classification import MNISTClassification, MNISTHardExamples, PreconditionedPolicy
from .neat_benchmarks import XOR, DoublePoleBalancing, GruauBalancing, compute_gruau_fitness
from .neat_q import NEATQ, OnlineQLearning, QLearningBaseline, QPolicy, create_q_schema
from .seeded_es import SeededES
from .sensor_drift import SensorDrift, SensorDriftEvolution
from .supervised_copy import SupervisedCopy
from .task_switch import TaskSwitch
from .virtual_batch import VirtualBatchPolicy, apply_virtual_batch_norm
from .wired import (
    RandomAgent,
    ScriptedPolicy,
    compute_baselines,
    create_scripted_policy,
    estimate_mean_return,
    have_equal_episodes,
)

__all__ = [
    "CPPN_SIZES",
    "ENTM",
    "ERL",
    "ESMAML",
    "FLOREANO_RULE_NAMES",
    "MAML",
    "MOTOR_COORDINATES",
    "NEATQ",
    "SENSOR_COORDINATES",
    "XOR",
    "ActionDecoder",
    "ActorCriticAgent",
    "AdaptiveESHyperNEAT",
    "AdaptiveHyperNEAT",
    "Baldwinian",
    "DeepGA",
    "DeepRandomSearch",
    "Disc",
    "DiscClassification",
    "DoublePoleBalancing",
    "FewShot",
    "FewShotProblem",
    "FixedNetworkClassification",
    "FloreanoController",
    "GruauBalancing",
    "Haystack",
    "InputSubsetPolicy",
    "LapEpisodes",
    "LowRankES",
    "MAMLBaldwin",
    "MNISTClassification",
    "MNISTHardExamples",
    "MemoryReset",
    "OUNoiseAgent",
    "OnlineQLearning",
    "PreconditionedPolicy",
    "QLearningBaseline",
    "QPolicy",
    "RandomAgent",
    "ReinforceProblem",
    "ScriptedPolicy",
    "SeedChainAgent",
    "SeededES",
    "SensorDrift",
    "SensorDriftEvolution",
    "ShortTapeEpisodes",
    "SineWave",
    "Sinusoids",
    "SupervisedCopy",
    "TaskSwitch",
    "VirtualBatchPolicy",
    "WalkerEpisodes",
    "apply_virtual_batch_norm",
    "compute_baselines",
    "compute_gruau_fitness",
    "create_cppn",
    "create_entm_controller",
    "create_q_schema",
    "create_scripted_policy",
    "estimate_mean_return",
    "floreano_rule",
    "get_generation_log",
    "have_equal_episodes",
    "with_rows",
]
