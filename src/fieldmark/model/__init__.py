"""A trained model: its answers, its explanations and its file. It knows nothing of training."""
