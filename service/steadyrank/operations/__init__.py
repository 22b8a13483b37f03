"""How an operation, an option and a column are declared. No operation is here."""
