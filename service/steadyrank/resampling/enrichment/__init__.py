"""From runs of features to runs of gene sets."""
