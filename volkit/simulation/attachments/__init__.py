"""What follows each step on the device: sources, receivers and perfectly matched layers.

`sources_and_receivers` and `pml` each have the public classes and the `hook` that carries them out, with
kernels that `quads` builds. `wave_form` reads a PML's weights from the stencil. `attachments` holds all that
belong to one simulation.
"""
