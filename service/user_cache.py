"""Where Tolka keeps what it can make again."""

import os
from pathlib import Path

import platformdirs


def cache_root() -> Path:
    return Path(os.environ.get("TOLKA_CACHE_DIR") or platformdirs.user_cache_dir("tolka")).expanduser()
