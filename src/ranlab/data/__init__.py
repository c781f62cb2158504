"""Users' tables in, typed arrays out."""
