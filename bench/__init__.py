"""The benchmarks behind `volkit bench`. Each candidate's output is checked before its time counts.

A suite runs comparisons. A comparison times several candidates, which are ways to do one workload.

- `suites` has one module for each suite, which chooses the workloads and candidates. Start here.
- `cases` defines the stencils, simulations, filters and pictures to time, and how each is checked.
- `user_stencils` loads the stencil that `--stencil` names, finds its arguments, and times it on each path.
- `peers` sets up other libraries as candidates.
- `roofline` measures the hardware's ceilings, against which results are judged.
- `viewing` drives the viewers on a virtual display.
- `harness` runs, checks and times the candidates, and stores the results as JSON.
- `reports` shows results as tables and plots, and lists the changes between two runs.
"""
