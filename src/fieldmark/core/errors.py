"""The errors that users can cure. Each message is one line that names the cause and the cure."""


class InputError(ValueError):
    """Input that cannot be used."""


class PhotoError(InputError):
    """One photo cannot be used; work on the others can go on."""


class DiskError(PhotoError):
    """A photo's file could not be read this time, though it may be the next."""
