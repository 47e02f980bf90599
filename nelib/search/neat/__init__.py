"""NEAT (Stanley and Miikkulainen 2002): complexification of minimal networks, with speciation.

Reproduction is vectorised over the population in NumPy. It works on small arrays whose shapes keep changing,
which JAX would have to recompile. Only the networks run in JAX.
"""

from nelib.search.neat.neat import NEAT

__all__ = ["NEAT"]
