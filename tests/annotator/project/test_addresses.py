import socket

import pytest

from annotator.base.errors import FivefoldError
from annotator.project import addresses

PUBLIC = "https://labels.example.org"


@pytest.mark.parametrize(
    ("host", "local"), [("127.0.0.1", True), ("::1", True), ("localhost", True), ("lab-pc", False)]
)
def test_links_that_work_only_here_are_recognised(host, local):
    assert addresses.is_local_only(addresses.address_of(host, 8501) + "/join/x") is local


@pytest.mark.parametrize(
    "typed",
    ["example.org", "ftp://example.org", f"{PUBLIC}/app", f"{PUBLIC}:port", "https://me@a.example"],
)
def test_a_public_url_needs_a_scheme_and_no_path(typed):
    with pytest.raises(FivefoldError, match="a scheme and a host"):
        addresses.checked_public_url(typed)


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        (" HTTPS://Labels.Example.org:443/ ", PUBLIC),
        ("http://[::1]:443", "http://[::1]:443"),
        ("https://météo.example", "https://xn--mto-bmab.example"),
    ],
)
def test_a_public_url_is_spelt_as_browsers_send_it(typed, sent):
    assert addresses.checked_public_url(typed) == sent


def test_numbers_the_machines_names_and_the_public_one_are_the_servers_own():
    machine = socket.gethostname()
    names = ["localhost", machine, f"{machine.partition('.')[0]}.local", "LABELS.example.org"]
    for name in [*names, "127.0.0.1", "192.168.1.20", "[::1]"]:
        assert addresses.is_own_host(name, PUBLIC), name
        assert addresses.is_own_host(f"{name}:8501", PUBLIC), name


@pytest.mark.parametrize(
    "host",
    [
        "example.org",
        "labels.example.org.example",
        "localhost.example",
        "127.0.0.1.example",
        "[",
        "",
    ],
)
def test_no_other_name_is(host):
    assert not addresses.is_own_host(host, PUBLIC)


@pytest.mark.parametrize(
    ("origin", "host", "own"),
    [
        (PUBLIC, "labels.example.org", True),
        (PUBLIC, "127.0.0.1:8501", True),  # the proxy rewrote the host
        ("http://localhost:8501", "localhost:8501", True),
        ("http://localhost:3000", "localhost:8501", False),
        (
            "http://labels.example.org",
            "labels.example.org",
            False,
        ),  # anyone on the way can forge it
        ("https://wiki.example.org", "labels.example.org", False),
        ("null", "labels.example.org", False),
    ],
)
def test_only_our_own_pages_are_our_origin(origin, host, own):
    assert addresses.is_own_origin(origin, host, PUBLIC) is own
