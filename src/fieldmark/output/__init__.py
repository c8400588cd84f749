"""What `predict` leaves on disk: a table of answers, and photos sorted into folders."""
