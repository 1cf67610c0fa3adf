"""Runs bagcheck on specimens and says how it did."""
