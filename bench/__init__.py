"""Measures bagcheck beside other ways of testing the same operators; see docs/performance.md."""
