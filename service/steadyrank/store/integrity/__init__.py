"""Checksums, and finding what is damaged."""
