"""Learning algorithms. They know simulators and environments, and nothing about radio."""
