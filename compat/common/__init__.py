"""What the converters share: errors, limits, and the files that they are given."""
