"""The quirks of picture files that `decode` allows for."""
