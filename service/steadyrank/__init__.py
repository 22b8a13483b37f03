"""Stability of ranked feature lists across resamples."""
