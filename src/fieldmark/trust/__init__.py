"""What held-out photos say of a model: its calibration and its estimated accuracy."""
