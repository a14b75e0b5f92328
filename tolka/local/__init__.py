"""Translating in this process, with the cache of bundles. May import `service`, apart from its `api`, and `export`."""
