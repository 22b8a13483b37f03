"""The log of changes, earlier versions, and going back to them."""
