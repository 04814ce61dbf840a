"""Incremental entity extraction and linking for endless document streams."""
