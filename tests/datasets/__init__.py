"""Tests of `volkit.datasets`. `specimens` writes one small volume in every format that they open."""
