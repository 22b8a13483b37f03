"""Tables in, matplotlib figures out. Nothing here reads a store."""
