"""Item banks and their response curves."""
