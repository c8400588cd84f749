"""What every layer shares: plain types, array helpers, files and errors."""
