"""The problems that ranlab covers, one folder each."""
