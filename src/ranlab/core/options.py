"""The keyword options that a user gives an environment."""

from collections.abc import Collection

from ranlab.core.errors import InputError, suggest


def refuse_unknown(unknown: Collection[str], known: Collection[str] = ()) -> None:
    if unknown:
        name = min(unknown)
        mend = suggest(name, known) if known else "This environment takes none."
        raise InputError(f"Unknown option '{name}'. {mend}")
