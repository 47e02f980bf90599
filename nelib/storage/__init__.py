"""Serialization of settings, the files of a saved run, and migrations between their formats."""
