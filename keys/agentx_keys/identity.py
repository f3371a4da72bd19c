"""A machine's or a hub's key, and the certificate that proves it.

There is no private authority. Every certificate is signed by an issuer whose key anyone can
derive, so TLS proves only that a peer holds its key. Whom that key belongs to is decided by its
fingerprint: the sha256 of the public key.
"""

import datetime as dt
import hashlib
import re
import secrets
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from agentx_keys.secret_files import kept

TLS_NAME = "agentx"
_ISSUER_NAME = "agentx public issuer"
_KEY = re.compile(r"agx_key_([0-9a-f]{64})")


def new_key() -> str:
    return f"agx_key_{secrets.token_hex(32)}"


@dataclass(frozen=True, slots=True)
class Identity:
    key_pem: bytes
    certificate_pem: bytes

    @classmethod
    def of(cls, key: str) -> "Identity":
        if not (found := _KEY.fullmatch(key.strip())):
            raise ValueError("a key is agx_key_ followed by 64 hexadecimal digits")
        private = _derive(bytes.fromhex(found[1]))
        key_pem = private.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        return cls(key_pem, _certificate(TLS_NAME, private))

    @classmethod
    def kept_in(cls, path: Path) -> "Identity":
        try:
            return cls.of(kept(path, lambda: new_key().encode()).decode())
        except ValueError as error:
            raise OSError(0, f"Damaged: {error}. Restore it, or delete it", str(path)) from error

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(self.certificate_pem)


def check_fingerprint(text: str) -> str:
    digits = text.strip().lower().removeprefix("sha256:")
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise ValueError("a key's sha256 has 64 hexadecimal digits")
    return digits


@lru_cache(maxsize=64)
def fingerprint_of(certificate_pem: bytes) -> str:
    key = x509.load_pem_x509_certificate(certificate_pem).public_key()
    encoded = key.public_bytes(
        serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    return hashlib.sha256(encoded).hexdigest()


@cache
def issuer_pem() -> bytes:
    return _certificate(_ISSUER_NAME, _issuer_key())


@cache
def _issuer_key() -> ec.EllipticCurvePrivateKey:
    return _derive(hashlib.sha256(_ISSUER_NAME.encode()).digest())


def _derive(secret: bytes) -> ec.EllipticCurvePrivateKey:
    # P-256, since gRPC's TLS refuses Ed25519.
    curve = ec.SECP256R1()
    return ec.derive_private_key(int.from_bytes(secret) % (curve.group_order - 1) + 1, curve)


def _certificate(name: str, key: ec.EllipticCurvePrivateKey) -> bytes:
    subject, issuer = (x509.Name.from_rfc4514_string(f"CN={n}") for n in (name, _ISSUER_NAME))
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        # Valid whatever a machine's clock says. Trust ends by removing a key, not by expiry.
        .not_valid_before(dt.datetime(1970, 1, 1))
        .not_valid_after(dt.datetime(9999, 1, 1))
        .add_extension(x509.BasicConstraints(name == _ISSUER_NAME, None), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(TLS_NAME)]), critical=False)
        .sign(_issuer_key(), hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
