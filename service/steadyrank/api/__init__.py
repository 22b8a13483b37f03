"""The Python face: handles that read the user's files and call operations, here or on a service."""
