"""Turns a Python function into an expression graph, by calling it with tracers in place of arrays.

`tracer` records the operations. `traced_function` calls the user's function once for each combination of
argument kinds and keeps the results, and `captures` notices when a number that they froze has changed.
"""
