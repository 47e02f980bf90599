"""MuJoCo tasks: bodies, their models, and their physics on the host or in JAX (MJX)."""
