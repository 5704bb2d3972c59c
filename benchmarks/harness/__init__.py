"""Finds, runs, measures and prints the benchmarks."""
