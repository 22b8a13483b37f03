"""The Alembic history: the only author of a store's schema."""
