"""SHA-256, for names that are made from a path or a profile's name."""


def sha256(content: bytes) -> bytes:
    import hashlib  # it loads OpenSSL, which `exec` has no other use for

    return hashlib.sha256(content).digest()
