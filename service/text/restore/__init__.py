"""Tags, spaces, case and line breaks, put back into a translation. May import `protect` and `rules`."""
