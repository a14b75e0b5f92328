#!/bin/sh
# Runs `tolka`. Unless told otherwise, its models are all the bundles in /models, whether baked in or mounted.
set -eu
if [ -z "${TOLKA_MODEL:-}" ]; then
    for manifest in /models/*/manifest.json; do
        [ ! -f "$manifest" ] || export TOLKA_MODEL="${TOLKA_MODEL:+$TOLKA_MODEL,}${manifest%/*}"
    done
fi
exec tolka "$@"
