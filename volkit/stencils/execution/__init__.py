"""Decides how a stencil's program runs, and runs it.

`planning` chooses the path, and `kernel_plans` each kernel's schedule and tuning, using what `tuning_cache`
has stored. `summary` words a plan for users. `launching` builds a planned kernel and queues it, and
`pass_launcher` gives it its arguments. `device_numbers` keeps the results of reductions.
"""
