"""Units -> sentences. May import `protect`, `units` and what lies below those."""
