"""A user's own translations: reading them, measuring a model on them, and teaching it. May import all below `cli`."""
