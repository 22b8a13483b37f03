"""A store, or part of one, on its way to another: backups, copies, exports and imports."""
