"""Backends that are right but slow, for `bagcheck bench`."""
