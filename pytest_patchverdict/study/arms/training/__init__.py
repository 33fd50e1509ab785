"""Fitting the learned arms. Only `patchverdict train` and the benchmarks import this."""
