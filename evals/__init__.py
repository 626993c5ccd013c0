"""Data sets, metrics, baselines and benchmarks."""
