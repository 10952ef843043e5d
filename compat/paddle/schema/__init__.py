"""A Paddle network as data, and the draft in which a running config declares it."""
