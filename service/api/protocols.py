"""The table of protocols. Each is one module over the same gate, and so has the same keys, limits and metrics."""

from tolka.service.api.grpc import tolka_v1
from tolka.service.api.http import libretranslate

GRPC = (tolka_v1.PROTOCOL,)
HTTP = (libretranslate.PROTOCOL,)
