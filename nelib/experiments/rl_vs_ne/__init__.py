"""Reinforcement learning against neuroevolution on classic control tasks (Section 12.1)."""
