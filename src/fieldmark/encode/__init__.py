"""Stage 3: each region becomes one vector."""
