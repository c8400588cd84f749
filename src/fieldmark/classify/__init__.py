"""Stage 4: region vectors become class scores, each a sum over the regions."""
