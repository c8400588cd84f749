"""What `evaluate`, `check`, `discover` and `search` do."""
