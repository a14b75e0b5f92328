"""One certificate for both ports."""

import ssl
from dataclasses import dataclass

import grpc

from tolka.service.api.settings import Settings
from tolka.service.errors import SetupError


@dataclass(frozen=True)
class Tls:
    for_http: ssl.SSLContext
    for_grpc: grpc.ServerCredentials


def load_tls(settings: Settings) -> Tls | None:
    cert, key, client_ca = settings.tls_cert, settings.tls_key, settings.tls_client_ca
    if cert is None or key is None:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(cert, key, password="")  # without a password, OpenSSL would prompt for one
    except OSError as error:
        raise SetupError(
            f"Cannot use {cert} and {key} for TLS ({_cause(error)}). Give a PEM certificate and its unencrypted key."
        ) from error
    if client_ca:
        try:
            context.load_verify_locations(client_ca)
        except OSError as error:
            raise SetupError(f"Cannot use {client_ca} ({_cause(error)}). Give PEM certificates to trust.") from error
        # Probes and Prometheus have no certificate, so the handshake lets them in and each other route asks for one.
        context.verify_mode = ssl.CERT_OPTIONAL
    credentials = grpc.ssl_server_credentials(
        [(key.read_bytes(), cert.read_bytes())],
        root_certificates=client_ca.read_bytes() if client_ca else None,
        require_client_auth=client_ca is not None,
    )
    return Tls(context, credentials)


def _cause(error: OSError) -> str:
    if isinstance(error, ssl.SSLError):
        return (error.reason or "unreadable contents").lower().replace("_", " ")
    return str(error.strerror)
