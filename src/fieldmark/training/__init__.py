"""From labelled photos to a predictor."""
