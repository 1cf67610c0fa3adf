"""Backends with known faults, and right ones that differ lawfully, to measure bagcheck against.

`python -m zoo`, run in the parent folder by a Python that has torch, prints the detection table.
"""
