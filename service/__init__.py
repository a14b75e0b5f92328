"""Everything that runs without torch."""
