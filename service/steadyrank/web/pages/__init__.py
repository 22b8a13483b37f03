"""The service's pages for a browser. They only read."""
