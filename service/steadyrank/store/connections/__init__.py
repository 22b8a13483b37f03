"""Reaching SQLite and Postgres: engines, locks, and their failures in words."""
