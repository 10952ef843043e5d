"""The forms that are fastest on a CPU."""
