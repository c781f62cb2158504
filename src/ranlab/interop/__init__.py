"""Other people's interfaces. Importing this package loads none of them, and no JAX."""
