"""The learned scheduler: its features, its network, and how it is trained."""
