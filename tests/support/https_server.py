"""A stand-in https server on loopback, with an authority of its own."""

import datetime
import ipaddress
import socket
import ssl
import tempfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_PEM = serialization.Encoding.PEM


class Authority:
    """`pem` is the certificate to trust."""

    def __init__(self, name="Stand-in authority"):
        self._key, self._name = ec.generate_private_key(ec.SECP256R1()), _name(name)
        usage = x509.KeyUsage(*[False] * 5, True, True, False, False)
        self.pem = self._sign(self._name, self._key, 1, (x509.BasicConstraints(True, 0), True), (usage, True))

    def issue(self, *hosts, days=1):
        """Return a certificate followed by its private key. With days=-1 it has expired."""
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName([_alternative_name(host) for host in hosts])
        private = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        return self._sign(_name(hosts[0]), key, days, (names, False)) + private.decode()

    def _sign(self, subject, key, days, *extensions):
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), now - 2 * day, now + days * day
        )
        for extension, critical in (
            *extensions,
            (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
            (x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), False),
        ):
            builder = builder.add_extension(extension, critical)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM).decode()


def _name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _alternative_name(host):
    with suppress(ValueError):
        return x509.IPAddress(ipaddress.ip_address(host))
    return x509.DNSName(host)


def server_context(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile("w") as file:
        print(certificate, file=file, flush=True)
        context.load_cert_chain(file.name)
    return context


class Request(NamedTuple):
    method: str
    target: str
    headers: dict  # names in lower case; repeated values joined by commas
    body: bytes


class Handler(BaseHTTPRequestHandler):
    """`respond` may call `reply`, or use `rfile` and `wfile`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        headers = {name.lower(): ",".join(self.headers.get_all(name)) for name in self.headers}
        request = Request(self.command, self.path, headers, self._read_body())
        self.server.requests.append(request)
        self.server.respond(self, request)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_TRACE = do_GET

    def reply(self, body=b"ok", status=200, headers=()):
        lines = "".join(f"{name}: {value}\r\n" for name, value in (*headers, ("Content-Length", len(body))))
        self.wfile.write(f"HTTP/1.1 {status} X\r\n{lines}\r\n".encode() + (b"" if self.command == "HEAD" else body))

    def _read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = bytearray()
        while size := int(self.rfile.readline() or b"0", 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return bytes(body)

    def log_message(self, *_):
        pass


class HttpsServer(ThreadingHTTPServer):
    """Serves while entered, and keeps `requests`. With no certificate it speaks plain HTTP."""

    def __init__(self, certificate, respond=lambda handler, request: handler.reply()):
        super().__init__(("127.0.0.1", 0), Handler)
        self.context = certificate and server_context(certificate)
        self.respond, self.requests, self.port = respond, [], self.server_address[1]

    def server_bind(self):
        self.socket.bind(self.server_address)  # the base class would look the address up
        self.server_address = self.socket.getsockname()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.socket.shutdown(socket.SHUT_RDWR)  # wakes the loop
        self.shutdown()
        self.server_close()

    def finish_request(self, request, client_address):
        with suppress(OSError), self.context.wrap_socket(request, True) if self.context else request as connection:
            super().finish_request(connection, client_address)
