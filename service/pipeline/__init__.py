"""One request: admission, routing, the window of sentences, tries, the cache and alignment. `translator` drives it.

It is where `text` and `engine` meet, and may import both, but not `api`.
"""
