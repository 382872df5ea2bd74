"""Tests under hard conditions: shared devices and caches, full disks, exhausted memory and Ctrl-C."""
