"""Users' files, as they were saved, turned into checked tables."""
