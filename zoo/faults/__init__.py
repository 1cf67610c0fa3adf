"""Faults that real backends have or could have, one module for each family."""
