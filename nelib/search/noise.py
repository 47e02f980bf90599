"""Fast random sampling for whole populations, by hashing gene indices."""

import jax
import jax.numpy as jnp
from jax import Array


def _mix_bits(x: Array) -> Array:
    """Apply MurmurHash3's finaliser: each bit of `x` flips each output bit with probability 1/2."""
    x = (x ^ (x >> 16)) * jnp.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * jnp.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


def _hash_to_uniform(first_seed: Array, second_seed: Array, gene_count: int) -> Array:
    """Return `gene_count` values in (-1, 1), hashed from the gene indices and two uint32 seeds."""
    bits = _mix_bits(_mix_bits(jnp.arange(gene_count, dtype=jnp.uint32) + first_seed) ^ second_seed)
    return ((bits >> 9).astype(jnp.int32) + 0.5) / 2**22 - 1


def _sample_signed_uniform(key: Array, population_size: int, gene_count: int) -> Array:
    """Return uniform samples in (-1, 1), shape (population_size, gene_count).

    On a CPU, `jax.random.normal` would take a third of a generation's time. So JAX's generator supplies only
    two seeds per individual, and each value is a hash of those seeds and its gene index.
    """
    first_seed, second_seed = jax.random.bits(key, (2, population_size, 1), jnp.uint32)
    return _hash_to_uniform(first_seed, second_seed, gene_count)


def sample_uniform(key: Array, population_size: int, gene_count: int) -> Array:
    """Return uniform samples in (0, 1), shape (`population_size`, `gene_count`)."""
    return (1 + _sample_signed_uniform(key, population_size, gene_count)) / 2


def sample_normal_from_seed(seed: Array, gene_count: int) -> Array:
    """Return the standard normal vector (`gene_count`,) that `seed` determines, on any worker."""
    first_seed = _mix_bits(jnp.asarray(seed, jnp.uint32))
    return 2**0.5 * jax.lax.erf_inv(_hash_to_uniform(first_seed, _mix_bits(~first_seed), gene_count))


def sample_normal(key: Array, population_size: int, gene_count: int) -> Array:
    """Return standard normal samples, shape (`population_size`, `gene_count`)."""
    return 2**0.5 * jax.lax.erf_inv(_sample_signed_uniform(key, population_size, gene_count))
