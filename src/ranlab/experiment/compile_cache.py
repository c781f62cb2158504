"""Keeps compiled programs on disk, so that only the first run of a scenario's shape compiles."""

import os

import jax
from platformdirs import user_cache_path


def use_compile_cache() -> None:
    """A cache that the user has configured, as with JAX_COMPILATION_CACHE_DIR, is left alone."""
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    folder = user_cache_path("ranlab") / "compiled"
    if os.access(next(path for path in (folder, *folder.parents) if path.exists()), os.W_OK):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
