"""Data sets and module sets, which all experiments share."""
