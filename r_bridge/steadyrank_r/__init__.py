"""The bridge between pandas and R."""
