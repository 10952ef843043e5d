"""An early trainer's ``update_equation``: a NumPy function that changes a parameter in place."""
