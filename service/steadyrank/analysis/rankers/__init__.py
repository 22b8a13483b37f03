"""Ways to rank the features of one training set."""
