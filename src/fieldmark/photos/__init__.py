"""Finding and decoding photos, and reading their labels and boxes. Knows nothing of models."""
