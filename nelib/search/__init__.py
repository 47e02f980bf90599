"""Search algorithms over weights and, with NEAT, topologies. All maximise, and rank NaN fitness last."""

from nelib.search.adapting import ESStep, HillClimb
from nelib.search.baselines import HillClimbing, RandomSearch
from nelib.search.cma import CMAES, SepCMAES
from nelib.search.es import DecayingES, OpenES, compute_es_gradient
from nelib.search.evosax import PGPE, SNES
from nelib.search.ga import GA
from nelib.search.neat.alignment import compare_genomes, crossover
from nelib.search.neat.mutation import InnovationCounter, add_link, add_node, mutate_attributes
from nelib.search.neat.neat import NEAT
from nelib.search.ranks import best_first, centred_ranks
from nelib.search.roulette import RouletteGA
from nelib.search.tournament import TournamentGA

__all__ = [
    "CMAES",
    "GA",
    "NEAT",
    "PGPE",
    "SNES",
    "DecayingES",
    "ESStep",
    "HillClimb",
    "HillClimbing",
    "InnovationCounter",
    "OpenES",
    "RandomSearch",
    "RouletteGA",
    "SepCMAES",
    "TournamentGA",
    "add_link",
    "add_node",
    "best_first",
    "centred_ranks",
    "compare_genomes",
    "compute_es_gradient",
    "crossover",
    "mutate_attributes",
]
