"""Turns the files that a command is given into the arrays that its model takes."""
