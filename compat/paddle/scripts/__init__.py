"""Runs the user's configs, data providers and scripts."""
