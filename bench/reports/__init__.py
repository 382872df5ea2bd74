"""Presents the results of a benchmark run.

- `tables` formats them as text.
- `plots` draws them as a figure, with the stencil suite's panels from `stencil_plots`, and those of
  the user's own stencils from `path_plots`.
- `verdicts` says in a sentence which path is fastest for such a stencil.
- `regressions` lists what changed between two runs.
"""
