"""NEAT+Q (Section 12.2.2)."""
