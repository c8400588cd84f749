"""Stage 2: local features decide where the regions lie."""
