"""Running Gymnasium environments on the host. Subprocesses import this package, so it loads no JAX."""
