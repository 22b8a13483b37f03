"""The test on all samples, and each feature's effect. docs/all-samples.md gives the method."""
