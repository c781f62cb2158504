"""Learning-based radio resource management for 4G/5G networks."""
