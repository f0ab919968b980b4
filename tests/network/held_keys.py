"""A proxy that holds a key for a.test. Every connection lands on a loopback server of the test's."""

import http.client
import socket
import ssl
from contextlib import ExitStack

from hermes_bwrap.network.proxy_connection import ProxyConnection
from hermes_bwrap.network.threaded_server import ThreadedServer
from tests.network.sockets import PATIENCE, read_until
from tests.support.https_server import Authority, HttpsServer

KEY = "sk-real-Zq81mXv0Lr5TbNc7Hy2Wd9Kf"
PLACEHOLDER = "sk-held-4pJ6uEa3GsQ0oVi8RnYx1BtM"
FOREIGN = "sk-evil-Cw5kD2hUz7PfA9eLm3SgT6jO"
HELD = {"name": "A_KEY", "value": KEY, "placeholder": PLACEHOLDER, "header": ""}
PUBLIC, LAUNCH = Authority("Public"), Authority("Launch")


class HeldKeyProxy(ExitStack):
    def __init__(self):
        super().__init__()
        self.inspection = {"keys": [HELD], "certificate": LAUNCH.issue("a.test")}
        self.decisions, self.dialled = [], []
        self.server = self.enter_context(HttpsServer(PUBLIC.issue("a.test")))
        listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.address = listener.getsockname()
        self.enter_context(ThreadedServer(listener, self._handle))

    def _handle(self, client):
        report = self.decisions.append
        return ProxyConnection(client, self._dial, report, "agent.network", PATIENCE, lambda: self.inspection).serve()

    def _dial(self, destination):
        self.dialled.append(destination)
        server = socket.create_connection(self.server.server_address)
        server.setblocking(False)
        return server

    def connect(self):
        return self.enter_context(socket.create_connection(self.address, PATIENCE))

    def tunnel(self, port=443):
        client = self.connect()
        client.sendall(b"CONNECT a.test:%d HTTP/1.1\r\n\r\n" % port)
        assert read_until(client, b"\r\n\r\n").startswith(b"HTTP/1.1 200 ")
        return client

    def tls(self, port=443, name="a.test", trusted=LAUNCH):
        context = ssl.create_default_context(cadata=trusted.pem)
        context.set_alpn_protocols(["h2", "http/1.1"])
        return self.enter_context(context.wrap_socket(self.tunnel(port), server_hostname=name))


def request(*headers, line="GET /", body=b""):
    length = [f"Content-Length: {len(body)}"] if body else []
    return "\r\n".join([f"{line} HTTP/1.1", "Host: a.test", *headers, *length, "", ""]).encode() + body


def ask(client, data=b""):
    """Return the status and the body."""
    client.sendall(data)
    with http.client.HTTPResponse(client) as response:
        response.begin()
        return response.status, response.read()
