"""Exits with 0 if this container's server is ready. It imports nothing of Tolka's, so that it starts quickly."""

import http.client
import os
import ssl
import sys

port = int(os.environ.get("TOLKA_HTTP_PORT") or 5000)
if os.environ.get("TOLKA_TLS_CERT"):
    # The certificate names the service, not the loopback address.
    any_certificate = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    any_certificate.check_hostname, any_certificate.verify_mode = False, ssl.CERT_NONE
    connection = http.client.HTTPSConnection("127.0.0.1", port, context=any_certificate)
else:
    connection = http.client.HTTPConnection("127.0.0.1", port)
try:
    connection.request("GET", "/health")
    reply = connection.getresponse()
except OSError as error:
    sys.exit(f"Port {port} does not answer: {error}")
print(reply.read().decode())
sys.exit(reply.status != http.HTTPStatus.OK)
