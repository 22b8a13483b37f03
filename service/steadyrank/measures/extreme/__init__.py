"""Luke's extreme score."""
