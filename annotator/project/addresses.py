"""The server's address, which personal links start with, and checks of Host and Origin headers."""

import ipaddress
import socket
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

import psutil

from annotator.base.errors import FivefoldError

_EVERY_INTERFACE = ("", "0.0.0.0", "::")
_DEFAULT_PORTS = {"http": 80, "https": 443}


def address_of(host: str, port: int) -> str:
    """The address of a server that listens on `host`, as others would type it."""
    if host in _EVERY_INTERFACE:
        host = _local_network_address()
    return _origin("http", host, port)


def checked_public_url(typed: str) -> str:
    """Validate a public URL, and return it as an origin: a scheme, a host and perhaps a port."""
    with suppress(ValueError):
        url = urlsplit(typed.strip())
        more = url.path.strip("/") or url.query or url.username
        if url.scheme in _DEFAULT_PORTS and url.hostname and not more:
            return _origin(url.scheme, url.hostname, url.port)
    raise FivefoldError(
        f'The public URL "{typed}" should be a scheme and a host with no path, '
        "such as https://labels.example.org or http://192.168.1.20:8501."
    )


@lru_cache(maxsize=16)
def is_own_host(host: str, address: str) -> bool:
    """Whether a Host header names this server.

    Any site can point its name at this machine, and so reach it through a visitor's browser (DNS
    rebinding). It cannot do that with an IP address, or with a name that it does not own.
    """
    machine = socket.gethostname().lower()
    short = machine.partition(".")[0]
    own = {urlsplit(address).hostname, "localhost", machine, short, f"{short}.local"}
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name in own or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def is_own_origin(origin: str, host: str, address: str) -> bool:
    """Whether a request comes from one of our pages. A proxy may have rewritten `host`.

    SameSite cookies do not tell ports apart, so another site on this machine would get them.
    """
    encrypted = f"https://{host}"
    return origin in (address, encrypted) or (origin == f"http://{host}" and address != encrypted)


def is_local_only(link: str) -> bool:
    """Whether a link works only on this machine."""
    host = urlsplit(link).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def local_only_advice(demo: bool = False) -> str:
    """The message that says how to make links work from other machines."""
    command, target = ("demo", "demo") if demo else ("serve", "run")
    return (
        "Links work only on this machine for now. To serve your local network, start the server "
        f"with `fivefold {command} --host 0.0.0.0` (or `make {target} HOST=0.0.0.0`), "
        "and make the links again."
    )


def _origin(scheme: str, host: str, port: int | None) -> str:
    """An origin, spelt as a browser sends it."""
    name = f"[{host}]" if ":" in host else host.lower().encode("idna").decode()
    return f"{scheme}://{name}" + ("" if port in (None, _DEFAULT_PORTS[scheme]) else f":{port}")


def _local_network_address() -> str:
    """This machine's likeliest address on its local network. Homes and labs mostly use 192.168.

    It is read from the interfaces, so nothing is sent.
    """
    running = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    addresses = [
        ipaddress.IPv4Address(entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in running and entry.family == socket.AF_INET
    ]
    usable = [str(a) for a in addresses if not a.is_loopback and not a.is_link_local]
    # 172.16/12 comes last: it is where container bridges live.
    usable.sort(key=lambda a: (not a.startswith("192.168."), a.startswith("172.")))
    return usable[0] if usable else "127.0.0.1"
