"""Make a certificate authority for some hosts, add it to lists of authorities, and answer with each host's certificate.

The authority's private key ends with this process.
"""

import base64
import hashlib
import ipaddress
import json
import os
import struct
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID

_JKS = b"\xfe\xed\xfe\xed\0\0\0\2"
_JKS_SALT = "changeit".encode("utf-16-be") + b"Mighty Aphrodite"  # the usual password, and the format's constant
_SIGNS = x509.KeyUsage(True, False, False, False, False, False, False, False, False)
_SIGNS_CERTIFICATES = x509.KeyUsage(False, False, False, False, False, True, True, False, False)


def _name(text: str) -> x509.Name:
    """Return a name with no common name, which GnuTLS would check against the constraints as a host."""
    return x509.Name([x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, text)])


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _constraints(hosts: list[str]) -> x509.NameConstraints:
    """Permit these hosts alone. A kind of name that is not listed is not limited, so both kinds always are."""
    names = map(_host_name, [*hosts, "invalid", "0.0.0.0"])
    permitted = [x509.IPAddress(ipaddress.ip_network(n.value)) if isinstance(n, x509.IPAddress) else n for n in names]
    return x509.NameConstraints(permitted, None)


def _with_java_entry(store: bytes, certificate: bytes) -> bytes:
    """Return a JKS file with one more trusted certificate."""
    alias, count = b"hermes-bwrap", int.from_bytes(store[8:12]) + 1
    entry = struct.pack(f">IH{len(alias)}sQH5sI", 2, len(alias), alias, 0, 5, b"X.509", len(certificate))
    body = _JKS + count.to_bytes(4) + store[12:-20] + entry + certificate
    return body + hashlib.sha1(_JKS_SALT + body, usedforsecurity=False).digest()


def issue(hosts: list[str], lists: dict[str, str]) -> dict[str, str]:
    """Write each of `lists` from the system's file that it names, and return the hosts' certificates and keys."""
    signer, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    issuer = _name(f"hermes-bwrap launch {os.urandom(6).hex()}")

    def signed(
        subject: x509.Name, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType
    ) -> x509.Certificate:
        builder = (
            x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(days=2))
            .not_valid_after(now + timedelta(days=390))
        )
        own = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        for extension in (own, x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), *extensions):
            is_critical = isinstance(extension, x509.BasicConstraints | x509.KeyUsage | x509.NameConstraints)
            builder = builder.add_extension(extension, is_critical)
        return builder.sign(signer, hashes.SHA256())

    authority = signed(issuer, signer, x509.BasicConstraints(True, 0), _SIGNS_CERTIFICATES, _constraints(hosts))
    der = authority.public_bytes(Encoding.DER)
    for file, original in lists.items():
        content = Path(original).read_bytes()
        if file.endswith(".pem"):
            content += b"\n" + authority.public_bytes(Encoding.PEM)
        elif file.endswith(".json"):
            content = json.dumps({"CACertificates": [base64.b64encode(der).decode()]}).encode()
        elif content.startswith(_JKS):
            content = _with_java_entry(content, der)
        Path(file).write_bytes(content)  # in place, since it may be mounted already
    found, usage = {}, x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    for host in hosts:
        key, names = ec.generate_private_key(ec.SECP256R1()), x509.SubjectAlternativeName([_host_name(host)])
        certificate = signed(_name("hermes-bwrap proxy"), key, x509.BasicConstraints(False, None), _SIGNS, usage, names)
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        found[host] = (certificate.public_bytes(Encoding.PEM) + private).decode()
    return found


if __name__ == "__main__":
    print(json.dumps(issue(**json.loads(sys.stdin.readline()))))
