"""The models that rank features, and the normalising that comes before them."""
