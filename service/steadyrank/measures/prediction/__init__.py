"""How well held-out scores predict: concordance, calibration, and estimates that allow for tuning."""
