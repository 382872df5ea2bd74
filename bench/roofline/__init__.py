"""Measures the hardware's ceilings, as in the roofline model: bandwidth, arithmetic and image sampling.

`ceilings` is what the suites call. It takes its arithmetic kernel from `multiply_add`, and its sampling
kernel from `plain_march`.
"""
