"""Tests that run as scenarios, on one guest whose clock the host's load can't bend."""
