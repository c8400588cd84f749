"""Finding many objects in a photo, learned from a few marked photos.

Boxes here are (left, top, right, bottom) in pixels, in arrays of shape (n, 4).
"""
