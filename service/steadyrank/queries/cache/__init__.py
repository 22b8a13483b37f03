"""The costly state behind the results, kept in the store and caught up as runs arrive."""
