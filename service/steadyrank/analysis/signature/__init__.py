"""From ranked lists to a test for the next patient: validating, locking and scoring."""
