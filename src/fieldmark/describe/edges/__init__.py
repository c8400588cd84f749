"""The Berkeley edge detector, the figure that its edges enclose, and the cue that templates look at."""
