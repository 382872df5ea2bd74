"""Transfer functions, which give each value its colour and opacity.

`automatic` completes a `Layer` from the `histogram_analysis`, the `presets`, and the channels' default
`tints`. `tables` turns the result into what the kernels read.
"""
