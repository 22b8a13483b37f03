"""Who may see single samples, and how their names leave an export or a store."""
