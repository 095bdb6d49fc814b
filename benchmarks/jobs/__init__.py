"""The jobs that `features.py` times. Each is a function from a scale, 1 or 10, to a `Job`."""
