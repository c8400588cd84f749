"""Running work on many photos: threads, progress and the feature cache."""
