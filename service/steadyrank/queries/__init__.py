"""Results: each a function of a snapshot, giving a table."""
