"""Turns a Python function into a graph, by calling it with tracers in place of arrays.

`tracer` records the operations, and `intrinsics` has the functions that only a stencil can call.
`sampling` and `tables` have those that read at computed places, and `context` what all know of the trace.
`compounds` splits components and complex values into real parts, `complex_arithmetic` computes with those,
and `results` makes outputs of them. `object_arrays` watches what NumPy does with a list of tracers.
`traced_function` calls the user's function once for each combination of argument kinds, and keeps the
results. `captures` notices when something that they froze may have changed, and `captured_numbers` makes
arguments of the constants that have.
"""
