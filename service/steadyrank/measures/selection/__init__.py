"""Which features to report, and how many of them are false."""
