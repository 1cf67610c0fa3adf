"""Runs cases for the harness on any torch; needs only the standard library and torch."""
