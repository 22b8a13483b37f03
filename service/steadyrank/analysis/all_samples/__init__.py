"""The test on all samples, and each feature's effect. docs/selection.md gives the method."""
