"""The maths: arrays in, arrays out. Numba and SciPy are imported only when a measure is called."""
