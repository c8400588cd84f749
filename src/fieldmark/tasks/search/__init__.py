"""Finding the photos most like a query."""
