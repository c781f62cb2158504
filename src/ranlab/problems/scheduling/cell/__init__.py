"""The cell, slot by slot. Per-episode arrays end with an `episodes` axis."""
