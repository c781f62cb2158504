"""The one error that users are meant to read."""

import difflib
from collections.abc import Collection

NAN_MEND = "Look for 0/0, or inf − inf."


class InputError(ValueError):
    """Bad input. The message names the file, the key or line, and the mend."""


def suggest(word: str, choices: Collection[str]) -> str:
    """The mend for a name that is not among the choices."""
    close = difflib.get_close_matches(word.lower(), list(choices), n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from {', '.join(choices)}."


def check_known(name: str, known: Collection[str], place: str) -> None:
    if name not in known:
        raise InputError(f"'{name}' is not in {place}. {suggest(name, known)}")
