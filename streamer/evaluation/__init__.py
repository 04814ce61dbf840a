"""Evaluates a linking against gold labels, and builds incremental benchmarks, after Pozzi et al. (2022)."""
