"""A pretrained transformer's tokens as local features: the default describer."""
