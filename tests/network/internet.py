"""A small internet on loopback: names, a certificate authority, a TLS server and an ssh server."""

import functools
import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.support.parts import BIN, part
from tests.support.waiting import until

ADDRESS = "127.0.0.2"  # not 127.0.0.1, which a sandbox takes for its own
NAMES = ("site.test", "other.test", "third.test", "fourth.test", "pypi.org")


def free_port():
    with socket.create_server(("", 0)) as listener:
        return listener.getsockname()[1]


def run(*command):
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True).stdout


class Site(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.pages = folder, folder / "pages"
        self.pages.mkdir(parents=True)
        (self.pages / "page").write_text("served")
        (folder / "hosts").write_text(f"127.0.0.1 localhost\n{ADDRESS} {' '.join(NAMES)}\n")
        handler = functools.partial(SimpleHTTPRequestHandler, directory=self.pages)
        server = self.enter_context(ThreadingHTTPServer((ADDRESS, 0), handler))
        server.socket = self._context().wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self.callback(server.shutdown)
        self.port = server.server_address[1]
        plain = self.enter_context(ThreadingHTTPServer((ADDRESS, 0), handler))
        threading.Thread(target=plain.serve_forever, args=(0.02,), daemon=True).start()
        self.callback(plain.shutdown)
        self.plain_port = plain.server_address[1]

    def url(self, name="site", path="page"):
        return f"https://{name}.test:{self.port}/{path}"

    def command(self, program):
        """A launcher on a machine that has these names, and whose administrator has added this authority."""
        hosts = ["--ro-bind", self.folder / "hosts", "/etc/hosts"]
        trust = ["--ro-bind", self.folder / "ca.pem", "/etc/ssl/certs/ca-certificates.crt"]
        return ["/usr/bin/bwrap", "--dev-bind", "/", "/", "--unshare-user", *hosts, *trust, BIN / program]

    def start_sshd(self, key):
        """Makes `key`, and gives the port at which it logs in."""
        for file in (key, self.folder / "host-key"):
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file)
        port, log = free_port(), self.folder / "sshd.log"
        settings = [f"ListenAddress={ADDRESS}:{port}", f"AuthorizedKeysFile={key}.pub", "StrictModes=no"]
        options = [f"-o{setting}" for setting in (*settings, "PidFile=none")]
        command = [part("SSHD"), "-D", "-f/dev/null", "-E", log, "-h", self.folder / "host-key", *options]
        self.callback(self.enter_context(subprocess.Popen(command)).kill)
        until(lambda: log.exists() and "listening" in log.read_text(), "sshd")
        return port

    def _context(self):
        ca, ca_key, own, own_key = (self.folder / name for name in ("ca.pem", "ca.key", "site.pem", "site.key"))
        new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        run(*new, "-subj", "/CN=authority", "-addext", "keyUsage=keyCertSign", "-keyout", ca_key, "-out", ca)
        names = "subjectAltName=" + ",".join(f"DNS:{name}" for name in NAMES)
        signed = ["-CA", ca, "-CAkey", ca_key, "-addext", names, "-addext", "basicConstraints=CA:FALSE"]
        run(*new, "-subj", "/CN=site", *signed, "-keyout", own_key, "-out", own)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(own, own_key)
        return context
