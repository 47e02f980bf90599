"""Evolutionary meta-learning (Section 12.2.3)."""
