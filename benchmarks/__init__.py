"""Measurements of speed and memory. See docs/internals/performance.md."""
