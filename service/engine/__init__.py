"""Token ids to token ids: sessions, KV pools, scheduling and search."""
