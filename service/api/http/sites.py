"""Keeps the pages of other sites from using the server through a visitor's browser."""

from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address

from tolka.service.api.settings import Settings


class Sites:
    def __init__(self, settings: Settings, has_keys: bool) -> None:
        self._origins = settings.cors_origins
        self._names = {_name_in(host) for host in settings.allowed_hosts}
        # A page that points its own name at this machine has no key, and its name is not on the certificate.
        is_open = not has_keys and not settings.tls_cert
        self._checks_host = "*" not in self._names and bool(self._names or (is_open and _is_loopback(settings.host)))

    def objection(self, asks_for_work: bool, headers: Mapping[str, str]) -> tuple[str, str] | None:
        """The reason to count and the message to give, if the request is to be refused."""
        host, fetch_site = headers.get("Host", ""), headers.get("Sec-Fetch-Site")
        origin = headers.get("Origin") or ("null" if fetch_site == "cross-site" else None)  # an image names none
        if self._checks_host and not self._is_own(_name_in(host)):
            return "foreign_host", "This server does not answer to that host name. Start it with --allowed-host NAME."
        if asks_for_work and origin and not self._may_post(origin, host, fetch_site):
            return "foreign_origin", "Pages of that site may not call this server. Start it with --cors-origin SITE."
        return None

    def _is_own(self, name: str) -> bool:
        """Nobody else can make an address or `localhost` lead here. Browsers always send a name."""
        return not name or name in self._names or _is_loopback(name) or _address(name) is not None

    def _may_post(self, origin: str, host: str, fetch_site: str | None) -> bool:
        if "*" in self._origins or origin in self._origins:
            return True
        if fetch_site == "same-origin":  # the browser's own word, which holds behind a proxy that rewrites the host
            return True
        scheme, _, site = origin.partition("://")
        # An extension is no page: its user has installed it, and told it where the server is.
        if scheme.endswith("-extension"):
            return True
        return bool(site) and (site == host.lower() or (not fetch_site and _name_in(site) in self._names))


def _name_in(host: str) -> str:
    """Without its port."""
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return name.lower().removesuffix(".")


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else f".{name.lower()}".endswith(".localhost")
