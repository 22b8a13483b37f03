"""Agreement of lists of any lengths."""
