"""Simulated jobs, on which rdmacompare is scored."""
