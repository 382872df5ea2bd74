"""Writes the parts of a stencil's OpenCL C that every schedule needs.

`point_update` writes the arithmetic, and `accessors` each field's read and write functions. `footprint`
works out which aligned vectors the reads touch, and `loads` fetches those, with their boundary fix-ups.
`indirect_reads` writes the reads at computed places.
"""
