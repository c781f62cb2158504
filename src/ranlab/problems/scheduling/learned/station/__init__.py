"""The same scheduler, trained on what a base station reports."""
