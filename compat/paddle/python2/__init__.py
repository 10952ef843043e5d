"""Runs the user's old Python: its syntax, its built-ins, and the imports that it expects."""
