"""Adaptive HyperNEAT and adaptive ES-HyperNEAT (Section 12.3.3)."""
