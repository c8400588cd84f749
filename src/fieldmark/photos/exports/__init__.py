"""A reader for the export of each labelling or camera-trap tool."""
