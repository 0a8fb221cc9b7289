"""The address that personal links start with, and whether others can reach it."""

import ipaddress
import socket
from contextlib import suppress
from urllib.parse import urlsplit

import psutil

from annotator.errors import FivefoldError

_EVERY_INTERFACE = ("", "0.0.0.0", "::")


def address_of(host: str, port: int) -> str:
    """The address of a server that listens on `host`, as others would type it."""
    if host in _EVERY_INTERFACE:
        host = _on_the_local_network()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def checked_public_url(typed: str) -> str:
    with suppress(ValueError):
        url = urlsplit(typed.strip())
        if url.scheme in ("http", "https") and url.hostname and url.path in ("", "/"):
            return f"{url.scheme}://{url.netloc.lower()}"
    raise FivefoldError(
        f'The public URL "{typed}" should be a scheme and a host with no path, '
        "such as https://labels.example.org or http://192.168.1.20:8501."
    )


def is_local_only(link: str) -> bool:
    host = urlsplit(link).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def local_only_advice(demo: bool = False) -> str:
    command, target = ("demo", "demo") if demo else ("serve", "run")
    return (
        "Links work only on this machine for now. To serve your local network, start the server "
        f"with `fivefold {command} --host 0.0.0.0` (or `make {target} HOST=0.0.0.0`), "
        "and make the links again."
    )


def _on_the_local_network() -> str:
    """Read from the interfaces, so that nothing is sent. Homes and labs mostly use 192.168."""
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
