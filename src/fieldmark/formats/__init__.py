"""The files that people and other tools keep labels in: each format's reader, beside its writer."""
