"""Helpers that the system tests, the benchmark and the quick start share."""
