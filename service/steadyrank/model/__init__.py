"""The plain values that pass from the readers to the store. Each checks itself when it is made."""
