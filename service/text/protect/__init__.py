"""What must not be translated: spans, and the stand-ins that the model sees. May import `units`, `values` and below."""
