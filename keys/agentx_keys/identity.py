"""A machine's or a hub's key, and the certificate that proves it."""

import datetime as dt
import hashlib
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from agentx_keys.secret_files import kept

# Peers are known by their key's hash, so every certificate can carry the same name.
TLS_NAME = "agentx"


@dataclass(frozen=True, slots=True)
class Identity:
    key_pem: bytes
    certificate_pem: bytes

    @classmethod
    def generate(cls) -> "Identity":
        # gRPC's TLS refuses Ed25519.
        key = ec.generate_private_key(ec.SECP256R1())
        key_pem = key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        return cls(key_pem, _certificate(key))

    @classmethod
    def kept_in(cls, path: Path) -> "Identity":
        def make() -> bytes:
            made = cls.generate()
            return made.key_pem + made.certificate_pem

        key, mark, certificate = kept(path, make).partition(b"-----BEGIN CERTIFICATE-----")
        return cls(key, mark + certificate)

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(self.certificate_pem)


def fingerprint_of(certificate_pem: bytes) -> str:
    """The sha256 of the certificate's public key."""
    key = x509.load_pem_x509_certificate(certificate_pem).public_key()
    encoded = key.public_bytes(
        serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    return hashlib.sha256(encoded).hexdigest()


def _certificate(key: ec.EllipticCurvePrivateKey) -> bytes:
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, TLS_NAME)])
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        # Valid whatever a machine's clock says. Trust ends by removing a key, not by expiry.
        .not_valid_before(dt.datetime(1970, 1, 2))
        .not_valid_after(dt.datetime(9999, 1, 1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(TLS_NAME)]), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
