"""The one error that users are meant to read."""


class InputError(ValueError):
    """Bad input. The message names the file, the key or line, and the mend."""
