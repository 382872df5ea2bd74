"""Benchmarks. Each runs through the public interface and checks its output before its time counts."""
