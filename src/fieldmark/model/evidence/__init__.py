"""The evidence map: the margin between two classes, spread over the photo."""
