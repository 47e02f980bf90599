"""Compilation and its cache, sharding over devices, device selection, and distributed evaluation."""
