"""Tables, transactions and derived state, on SQLite or Postgres. No maths."""
