"""A decoy key, a server for it that the proxy trusts, and one that it does not."""

import asyncio
import contextlib
import os
import secrets
import socket
import ssl
from pathlib import Path

from hermes_bwrap.keys import catalog, store, values
from hermes_bwrap.keys.child import authority
from hermes_bwrap.profile.hosts import HostRule

NAME = "HERMES_BWRAP_DECOY_KEY"
HOST = "127.0.0.2"  # the other decoys' host is to have no key


class KeyDecoy:
    """Holds the key in a throw-away profile's folder. With no bus, it goes to the file and to no keyring."""

    def __init__(self, data: Path, stack: contextlib.ExitStack) -> None:
        self.value = secrets.token_hex(24)
        self.placeholder = values.placeholder(self.value, "", "")
        self.requests: dict[str, bytes] = {}  # all that the servers got, by path
        self._stack, self._folder = stack, data / "servers"
        self._folder.mkdir(parents=True)
        self.port, self.impostor = self._server("trusted"), self._server("impostor")
        hosts = (HostRule(HOST, self.port), HostRule(HOST, self.impostor))
        key = store.add(catalog.KeyEntry(data, NAME, hosts, self.placeholder), self.value, None)
        catalog.write(data, catalog.Catalog({NAME: key}, ()))
        if (before := os.environ.get("SSL_CERT_FILE")) is not None:
            stack.callback(os.environ.update, SSL_CERT_FILE=before)
        os.environ["SSL_CERT_FILE"] = str(self._folder / "trusted.pem")
        stack.callback(os.environ.pop, "SSL_CERT_FILE")

    def _server(self, name: str) -> int:
        own = self._folder / f"{name}.key"
        own.write_text(authority.issue([HOST], {str(self._folder / f"{name}.pem"): os.devnull})[HOST])
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(own)
        listener = self._stack.enter_context(socket.create_server((HOST, 0)))

        async def serve() -> None:
            async with await asyncio.start_server(self._answer, sock=listener.dup(), ssl=context) as server:
                await server.serve_forever()

        self._stack.callback(asyncio.create_task(serve()).cancel)
        return int(listener.getsockname()[1])

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Take one request, whose body ends with a full stop."""
        with contextlib.suppress(OSError, asyncio.IncompleteReadError), contextlib.closing(writer):
            head = await reader.readuntil(b"\r\n\r\n")
            self.requests[path := head.split()[1].decode()] = head
            self.requests[path] += await reader.readuntil(b".")
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
