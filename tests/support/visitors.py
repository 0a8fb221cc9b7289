"""Using the server without a browser, and so without the good manners of its pages."""

import socket
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import httpx
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetStates
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from annotator.crowd.people import accounts


class Visitor(httpx.Client):
    user = None

    def __init__(self, url):
        super().__init__(base_url=url, timeout=60, trust_env=False, verify=False)
        self.address = (self.base_url.host, self.base_url.port)

    def enter(self, project, link):
        parts = urlsplit(link)
        (cookie,) = self.get(f"{parts.path}?{parts.query}").cookies.values()
        self.user = accounts.signed_in(project, cookie)

    def call(self, path, **body):
        return self.post(path, json={"sender": self.user and self.user.pseudonym} | body)

    def send_raw(self, request_line, *headers, body=b""):
        """The status of a request that a client would tidy up or refuse to send."""
        lines = [f"{request_line} HTTP/1.1", "Host: localhost", f"Cookie: {self._cookie}", *headers]
        with socket.create_connection(self.address, timeout=60) as connection:
            connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
            return int(connection.recv(1024).split()[1])

    def websocket(self, path="/_stcore/stream", *, host="localhost", origin=None):
        """`host` is only a header: the connection is always to the server under test."""
        return connect(
            f"ws://{host}{path}",
            sock=socket.create_connection(self.address),
            origin=origin,
            additional_headers={"Cookie": self._cookie},
            max_size=None,
        )

    def handshake(self, *arguments, **options):
        """The status that opening a websocket gets."""
        try:
            with self.websocket(*arguments, **options) as opened:
                return opened.response.status_code
        except InvalidStatus as refusal:
            return refusal.response.status_code

    @contextmanager
    def tab(self):
        with self.websocket() as opened:
            yield Tab(opened)

    @property
    def _cookie(self):
        return "; ".join(f"{name}={value}" for name, value in self.cookies.items())


@dataclass
class Drawn:
    page: str | None = None  # by its title, as are those that are offered
    offered: dict[str, str] = field(default_factory=dict)  # with their addresses
    elements: list = field(default_factory=list)


@dataclass
class Tab:
    """A Streamlit session."""

    websocket: object

    def open(self, address, *widgets):
        """Ask for a page, with the new states of some of its widgets."""
        state = ClientState(page_name=address, widget_states=WidgetStates(widgets=widgets))
        self.websocket.send(BackMsg(rerun_script=state).SerializeToString())
        drawn = Drawn()
        while True:
            message = ForwardMsg.FromString(self.websocket.recv(60))
            match message.WhichOneof("type"):
                case "navigation":
                    for page in message.navigation.app_pages:
                        drawn.offered[page.page_name] = page.url_pathname
                        if page.page_script_hash == message.navigation.page_script_hash:
                            drawn.page = page.page_name
                case "delta" if message.delta.HasField("new_element"):
                    drawn.elements.append(message.delta.new_element)
                case "script_finished" if message.script_finished == message.FINISHED_SUCCESSFULLY:
                    return drawn
