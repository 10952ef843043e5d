"""Writing sequences with a model, one id at a time."""
