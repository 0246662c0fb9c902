"""Runs the real engine and monitor on a virtual clock, for `remediate test` and simulation
tests."""
