"""The diffusion approximation by finite elements: the baseline for Monte Carlo."""

# Raise this when a change alters the solutions: stored ones are then made again.
DIFFUSION_VERSION = 1
