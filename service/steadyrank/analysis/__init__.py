"""A whole study in memory, from a matrix and a question. Nothing here knows of a store."""
