"""Folders of photos, whose names may be their labels, and the sorted folders that `predict` makes."""
