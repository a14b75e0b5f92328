"""Text to segments and back."""
