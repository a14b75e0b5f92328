"""What must not be translated: spans, and the stand-ins that the model sees for them. May import `units` and below."""
