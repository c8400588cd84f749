"""Keywords in XMP, for photo managers."""
