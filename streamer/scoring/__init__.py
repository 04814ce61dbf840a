"""Measures of how right a linking is."""
