"""The table of protocols. Each is one module over the same gate, and so has the same keys, limits and metrics."""

from tolka.service.api.grpc import google_v3, tolka_v1
from tolka.service.api.http import deepl, google_v2, libretranslate

GRPC = (tolka_v1.PROTOCOL, google_v3.PROTOCOL)
HTTP = (libretranslate.PROTOCOL, deepl.PROTOCOL, google_v2.PROTOCOL)
