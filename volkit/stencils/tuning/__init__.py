"""Auto-tuning: measures the variants of a plan's schedule, and stores the fastest.

`search` proposes the candidates and judges their times. `trial` runs them on random grids.
"""
