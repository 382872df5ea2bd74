"""Tests under hostile conditions: full disks, exhausted memory, interrupts, threads and long runs.

Modules whose names do not start with `test_` are shared jobs, or scripts that run in a process of their own.
"""
