"""Nokia's benchmark TimeFreqResourceAllocation-v0: one cell, granted one PRB at a time."""
