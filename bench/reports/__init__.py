"""Presents the results of a benchmark run.

- `tables` formats them as text.
- `plots` draws them as a figure, with the stencil suite's panels from `stencil_plots`.
- `regressions` lists what changed between two runs.
"""
