"""What a stencil computes, apart from how it is run.

`expression` is the graph, built from the `operations`; `weighted_sums` folds its long sums into tables.
`boundaries` parses the boundary conditions, and `specification` joins a graph with its fields' types,
layouts and boundary rules.
"""
