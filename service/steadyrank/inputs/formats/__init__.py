"""Bytes to a table or a plain value: one file for each kind of container."""
