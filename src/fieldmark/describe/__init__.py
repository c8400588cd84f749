"""Stage 1: a picture becomes local features."""
