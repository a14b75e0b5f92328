"""Calling a server. May import `protos`, but nothing that loads a model."""
