"""The verbs that all problems share: load, tune, compare, and write up."""
