"""The neat-python benchmark, with its settings as close to nelib's as its options allow."""

import math
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import neat

CONFIG = """
[NEAT]
fitness_criterion = max
fitness_threshold = 1e9
no_fitness_termination = True
pop_size = {population}
reset_on_extinction = True
[DefaultGenome]
num_inputs = {inputs}
num_hidden = 0
num_outputs = 1
feed_forward = True
initial_connection = full_direct
compatibility_disjoint_coefficient = 1.0
compatibility_weight_coefficient = 0.4
node_add_prob = 0.03
conn_add_prob = 0.05
node_delete_prob = 0
conn_delete_prob = 0
enabled_default = True
enabled_mutate_rate = 0.01
activation_default = sigmoid
activation_options = sigmoid
activation_mutate_rate = 0
aggregation_default = sum
aggregation_options = sum
aggregation_mutate_rate = 0
{numbers}
[DefaultSpeciesSet]
compatibility_threshold = 3.0
[DefaultStagnation]
max_stagnation = 15
species_elitism = 1
[DefaultReproduction]
elitism = 1
survival_threshold = 0.2
"""
MUTABLE_ATTRIBUTE = {
    "init_mean": 0,
    "init_stdev": 1.4,
    "max_value": 4,
    "min_value": -4,
    "mutate_power": 1.4,
    "mutate_rate": 0.72,
    "replace_rate": 0.08,
}
CONSTANT_ATTRIBUTE = MUTABLE_ATTRIBUTE | {
    "init_mean": 1,
    "init_stdev": 0,
    "mutate_rate": 0,
    "replace_rate": 0,
}


def evaluate_xor(network, initial_states) -> float:
    return (4 - sum(abs(network.activate((a, b))[0] - (a ^ b)) for a in (0, 1) for b in (0, 1))) ** 2


def evaluate_pendulum(network, initial_states) -> float:
    """Return the mean return on Pendulum-v1, simulated in Python floats, which is faster than Gymnasium."""
    total = 0.0
    for initial_state in initial_states:
        theta, omega = initial_state
        for _ in range(200):
            sin = math.sin(theta)
            torque = 4 * network.activate((math.cos(theta), sin, omega))[0] - 2
            total -= ((theta + math.pi) % math.tau - math.pi) ** 2 + 0.1 * omega**2 + 0.001 * torque**2
            omega = max(-8.0, min(8.0, omega + 0.05 * (15 * sin + 3 * torque)))
            theta += 0.05 * omega
    return total / len(initial_states)


def iterate_neat_generations(
    task: str, population: int, episodes: int, seed: int
) -> Iterator[tuple[int, float]]:
    """Yield (1, best fitness) after each generation."""
    groups = {"weight": MUTABLE_ATTRIBUTE, "bias": MUTABLE_ATTRIBUTE, "response": CONSTANT_ATTRIBUTE}
    numbers = "\n".join(
        f"{name}_{key} = {value}" for name, group in groups.items() for key, value in group.items()
    )
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "config")
        path.write_text(
            CONFIG.format(population=population, inputs=2 if task == "xor" else 3, numbers=numbers)
        )
        component_types = (
            neat.DefaultGenome,
            neat.DefaultReproduction,
            neat.DefaultSpeciesSet,
            neat.DefaultStagnation,
        )
        config = neat.Config(*component_types, str(path))
    random.seed(seed)
    neat_population = neat.Population(config)
    compute_fitness = evaluate_xor if task == "xor" else evaluate_pendulum
    best_fitness = []

    def evaluate(genomes, config):
        initial_states = [(random.uniform(-math.pi, math.pi), random.uniform(-1, 1)) for _ in range(episodes)]
        for _, genome in genomes:
            genome.fitness = compute_fitness(
                neat.nn.FeedForwardNetwork.create(genome, config), initial_states
            )
        best_fitness.append(max(genome.fitness for _, genome in genomes))

    while True:
        neat_population.run(evaluate, 1)
        yield 1, best_fitness[-1]
