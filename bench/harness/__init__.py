"""The machinery that all suites share to run, check and time candidates.

- `benchmark` holds the state of one run, and is what a suite is given.
- `comparison` sets up and checks the candidates for one workload, and `timing` times them.
- `noise` marks the ratios whose spread is too wide to trust.
- `report` holds the results, and reads and writes them as JSON.
- `processes` runs and monitors child processes, and `nvidia` finds an NVIDIA card and reads its load.
"""
