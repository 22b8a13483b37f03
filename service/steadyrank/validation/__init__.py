"""Producers of runs: resampling with a ranker, shuffled labels, and enrichment."""
