"""The time loop, which queues a simulation's steps on the device.

`stepper` chooses between single steps and temporal blocking, and `distributed_stepper` adds the halo
exchange for MPI. `buffer_rotation` says which grid each output goes to, and `step_launcher` queues a kernel.

Temporal blocking is `wavefront_tiling` on a CPU. On a GPU it is a stencil schedule, whose result
`source_fixup` corrects near sources and receivers.

`finite_check` finds the step that first wrote NaN, and `online_tuning` tunes the kernel during a long run.
"""
