"""Reviews a change: what lies between a merge base and the working tree."""
