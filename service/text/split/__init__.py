"""Units -> sentences. May import `protect` and `rules`."""
