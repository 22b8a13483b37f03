"""The Alembic history: the only author of a store's schema."""

REVISIONS = ("0001", "0002", "0003")
"""Every store format, oldest first. Listed here so that opening a store need not import Alembic."""

VERSION_TABLE = "steadyrank_version"
