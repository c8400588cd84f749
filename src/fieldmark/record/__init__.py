"""What is known of pictures: where they lie, the objects in them, what people decided, and how many there are."""
