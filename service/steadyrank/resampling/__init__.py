"""All that makes runs: designs, rankers, test errors, shuffles, workers and enrichment."""
