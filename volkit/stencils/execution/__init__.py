"""Decides how a stencil runs, and runs it.

`planning` chooses the path, the schedule and its tuning, using what `tuning_cache` has stored.
`launching` builds the planned kernel and queues it.
"""
