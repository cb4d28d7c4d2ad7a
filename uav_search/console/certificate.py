"""A self-signed certificate, so that a real fleet's page does not cross the network in clear."""

import os
import ssl
from datetime import datetime, timezone
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from uav_search.errors import InputError

# Field laptops' clocks are often wrong.
_VALID_FROM, _VALID_TO = (datetime(year, 1, 1, tzinfo=timezone.utc) for year in (2020, 2099))


def load_certificate(file: Path) -> tuple[ssl.SSLContext, str]:
    """The server's context, and the SHA-256 that a browser shows. It is kept, so a tablet is warned only once."""
    if not file.exists():
        with open(os.open(file, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as kept:
            kept.write(_new_certificate())
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(file)
    except OSError as error:
        raise InputError(f"{file} is not a certificate and its key; delete it, and a new one is made") from error
    return context, x509.load_pem_x509_certificate(file.read_bytes()).fingerprint(hashes.SHA256()).hex(":")


def _new_certificate() -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "uav-search watch")])
    builder = x509.CertificateBuilder().subject_name(name).issuer_name(name).public_key(key.public_key())
    builder = (
        builder.serial_number(x509.random_serial_number()).not_valid_before(_VALID_FROM).not_valid_after(_VALID_TO)
    )
    certificate = builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)
    return certificate + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
