"""Proves a conversion on the user's own model: against real DL4J, or against outputs that were saved from it."""
