"""The field guide: what tells each pair of look-alike classes apart."""
