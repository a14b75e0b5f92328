"""What export measures on random sentences: the output preview, and the heads that align. May import `graphs`."""
