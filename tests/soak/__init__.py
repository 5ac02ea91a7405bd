"""The soak test; `run` is its command."""
