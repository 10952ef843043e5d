"""Paddle's parameter files and model descriptions."""
