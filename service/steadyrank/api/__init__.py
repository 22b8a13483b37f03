"""The Python interface: handles that read the user's files and call operations, here or on a service."""
