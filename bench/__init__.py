"""Benchmarks. Each contender has its output checked before its time counts."""
