"""The time loop: stepping, sources and receivers, checkpoints."""
