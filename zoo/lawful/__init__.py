"""Backends that are right, and differ from CPU in what the definition leaves open."""
