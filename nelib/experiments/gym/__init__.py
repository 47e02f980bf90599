"""`nelib run gym`: standard methods on any Gymnasium environment."""
