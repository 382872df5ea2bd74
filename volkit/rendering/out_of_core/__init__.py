"""Out-of-core rendering: pictures of volumes that do not fit in memory.

`streaming` draws them exactly, brick by brick, and `multiresolution` quickly, from coarser levels. Both build
on `engine`. A `reader` reads `regions` of a scan, each of which goes to the device as a `brick`, and
`brick_marcher` takes the rays through those in turn. `block_statistics` measures a scan in parts,
`opacity_correction` adapts transfer functions to a coarse level, and `cache` keeps such results on disk.
"""
