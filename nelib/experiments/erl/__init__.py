"""Evolutionary reinforcement learning (Section 12.2.1)."""
