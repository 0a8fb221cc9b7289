import socket
import sys

import pytest

from annotator.base.errors import FivefoldError
from annotator.features.ray_cluster import connected


def test_without_ray_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(FivefoldError, match=r"pip install -e '\.\[ray\]'"), connected("local"):
        pass


@pytest.mark.parametrize("address", ["", "6379", "127.0.0.1:65536", "ray://127.0.0.1:10001"])
def test_what_is_no_address_is_refused(address):
    with pytest.raises(FivefoldError, match="--ray takes HOST:PORT"), connected(address):
        pass


def test_an_address_where_nothing_listens_is_refused_without_retrying():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(FivefoldError, match="No Ray cluster answers"), connected(address):
            pass
