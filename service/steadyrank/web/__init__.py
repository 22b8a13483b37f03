"""The service: every operation over HTTP, for those who have a token."""
