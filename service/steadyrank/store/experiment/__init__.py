"""The rows of an experiment: its settings, runs, features, labels, recipe and shuffles."""
