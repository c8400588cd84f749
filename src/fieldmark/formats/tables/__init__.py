"""Tables of labels, answers and counts, as CSV files, JSON lines and workbooks."""
