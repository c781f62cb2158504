"""What every problem shares: the interfaces, the compiled rollout and the errors."""
