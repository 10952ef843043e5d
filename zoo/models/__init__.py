"""One architecture a file. Each is a dataclass whose fields are its options."""
