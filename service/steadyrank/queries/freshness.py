"""Moved to `steadyrank.store.freshness`."""

from steadyrank.store.freshness import out_of_date, refuse_out_of_date, resample_command, samples_of

__all__ = ["out_of_date", "refuse_out_of_date", "resample_command", "samples_of"]
