"""Keeps compiled programs on disk, so that only the first run of a scenario's shape compiles."""

from contextlib import suppress

import jax
from platformdirs import user_cache_path

from ranlab.core.errors import InputError
from ranlab.core.writing import check_can_write


def use_compile_cache() -> None:
    """A cache that the user has configured, as with JAX_COMPILATION_CACHE_DIR, is left alone."""
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    folder = user_cache_path("ranlab") / "compiled"
    with suppress(InputError):  # With a read-only home, every run compiles.
        check_can_write(folder)
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
