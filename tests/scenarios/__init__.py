"""The core on simulated hosts, under a clock that the tests move."""
