"""Queues a simulation's steps on the device.

`stepper` chooses a `strategy` for each advance, and `distributed_stepper` adds the halo exchange for MPI:

single_steps      One pass after another, each over the whole grid.
single_core       On a CPU, one item takes several steps of a tiny grid in one launch.
wavefront_tiling  On a CPU, the passes of one or more steps run on one tile after another.
split_tiling      On a CPU, each core takes several steps of a light kernel on its own rows.
blocked_kernel    On a GPU, one kernel takes several steps, and `source_fixup` serves sources and receivers.

The last four are temporal blocking, which users know as `fuse`. All work on the `grids`, within a `domain`
or under MPI a `rank_domain`, and queue kernels through a `step_launcher` with the `step_numbers`.

`finite_check` finds the step that first wrote NaN, and `online_tuning` tunes the kernels during a long run.
"""
