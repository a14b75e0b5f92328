"""Tags, spaces, case and line breaks, put back into a translation. May import `split` and what lies below it."""
