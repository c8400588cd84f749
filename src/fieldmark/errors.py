"""The errors that users can cure. Each message is one line that names the cause and the cure."""


class InputError(ValueError):
    """Input that cannot be used."""


class PhotoError(InputError):
    """One photo cannot be used; work on the others can go on."""
