"""Seeded damage to a file's bytes."""


def mutations(original, rng, count):
    """``count`` copies of ``original``, each with a few bytes changed; some are also cut or have a piece repeated."""
    for _ in range(count):
        data = bytearray(original)
        for place in rng.integers(len(data), size=rng.integers(1, 4)):
            data[place] = rng.choice([0, 1, 127, 128, 255, rng.integers(256), rng.choice(data)])
        start, stop = sorted(rng.integers(len(data), size=2))
        yield bytes([data, data, data, data[:stop], data[:stop] + data[start:]][rng.integers(5)])


def outcomes(read, original, rng, count, error=ValueError):
    """Which of "read" and "refused" come of ``read`` on damaged copies. Any exception but ``error`` is raised."""
    found = set()
    for data in mutations(original, rng, count):
        try:
            read(data)
            found.add("read")
        except error:
            found.add("refused")
    return found
