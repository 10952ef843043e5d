"""A graph for people to read: tables and pictures."""
