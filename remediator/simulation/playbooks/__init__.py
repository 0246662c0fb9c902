"""Playbook tests: a timeline and scripted answers, given to the real monitor and engine."""
