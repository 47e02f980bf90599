"""NEAT's benchmarks and ablations (lesson 02)."""
