"""Hebbian plasticity and neuromodulation (Sections 12.3.1, 12.3.2 and 12.3.5)."""
