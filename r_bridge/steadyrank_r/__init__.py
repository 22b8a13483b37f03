"""The bridge between pandas and R, and the R package that goes with it.

R starts when a function first needs it, and must then be called from that thread alone.
"""

from steadyrank_r.frames import from_r, read_rds, to_r, write_rds

__all__ = ["from_r", "read_rds", "to_r", "write_rds"]
