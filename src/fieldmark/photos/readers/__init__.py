"""A reader for each way of listing photos and labels."""
