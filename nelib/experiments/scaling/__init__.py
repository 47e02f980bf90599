"""Scaling neuroevolution to large networks (Section 12.4)."""
