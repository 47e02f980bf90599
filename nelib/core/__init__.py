"""Protocols, records, action spaces and NEAT genomes. Exports load on first use, without importing JAX."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
