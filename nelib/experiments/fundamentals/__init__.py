"""The lecture's examples: BipedalWalker and MNIST (lesson 01)."""
