"""Published results, for comparison. None of them was measured with nelib."""

import numpy as np

# Train and test accuracy in percent, from the lecture, which takes them from Ha (2017).
MNIST_ACCURACIES = {"Adam": (99.8, 98.9), "CMA-ES": (98.4, 98.1), "ES": (96.0, 96.2), "GA": (82.1, 82.4)}

# Such et al. (2017), as the book's figure 12.11 gives them.
# DQN had 200 million frames, and the others 1 billion unless their name says more.
ATARI_METHODS = ("DQN", "ES", "A3C", "random search", "GA", "GA, 6 billion frames")
ATARI_SCORES_BY_GAME = {
    "Amidar": (978, 112, 264, 143, 263, 377),
    "Assault": (4280, 1674, 5475, 649, 714, 814),
    "Asterix": (4359, 1440, 22140, 1197, 1850, 2255),
    "Asteroids": (1365, 1562, 4475, 1307, 1661, 2700),
    "Atlantis": (279987, 1267410, 911091, 26371, 76273, 129167),
    "Enduro": (729, 95, -82, 36, 60, 80),
    "Frostbite": (797, 370, 191, 1164, 4536, 6220),
    "Gravitar": (473, 805, 304, 431, 476, 764),
    "Kangaroo": (7259, 11200, 94, 1099, 3790, 11254),
    "Seaquest": (5861, 1390, 2355, 503, 798, 850),
    "Skiing": (-13062, -15443, -10911, -7679, -6502, -5541),
    "Venture": (163, 760, 23, 488, 969, 1422),
    "Zaxxon": (5363, 6380, 24622, 2538, 6180, 7864),
}
# The same scores by method, with one entry per game.
ATARI_SCORES_BY_METHOD = dict(
    zip(ATARI_METHODS, np.array(list(ATARI_SCORES_BY_GAME.values())).T, strict=True)
)

# Salimans et al. (2017): minutes until Humanoid scores 6,000, by the number of cores.
HUMANOID_MINUTES = {18: 657, 1440: 10}
