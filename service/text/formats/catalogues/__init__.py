"""Message catalogues. A reader finds each value and decodes it; `message` and `plurals` do the rest for them all."""
