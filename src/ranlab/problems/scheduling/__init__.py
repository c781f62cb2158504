"""Downlink scheduling in one NR cell."""
