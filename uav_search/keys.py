"""Secret keys, kept in files as 64 hexadecimal digits."""

import os
import re
import secrets
from pathlib import Path

from uav_search.errors import InputError

KEY_VARIABLE = "UAV_SEARCH_KEY"


def fleet_key_file() -> Path:
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config")
    return Path(os.environ.get(KEY_VARIABLE) or settings / "uav_search/fleet.key").expanduser()


def read_fleet_key() -> bytes | None:
    """None if this computer has none. A file that the user has named must be there."""
    file = fleet_key_file()
    return read_key(file) if os.environ.get(KEY_VARIABLE) or os.path.lexists(file) else None


def read_key(file: Path) -> bytes:
    try:
        with file.open("rb") as opened:
            content = opened.read(1024)
    except OSError as error:
        raise InputError(f"cannot read the key {file}: {error.strerror}") from None
    encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    digits = content.decode(encoding, errors="replace").strip()
    if not re.fullmatch(r"[0-9a-fA-F]{64}", digits) or not any(key := bytes.fromhex(digits)):
        raise InputError(f"{file} must hold a key of 64 hexadecimal digits; make one with `uav-search key FILE`")
    return key


def write_new_key(file: Path) -> None:
    """Only its owner may read it. Raises `FileExistsError` rather than replace a key."""
    with open(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="ascii") as opened:
        print(secrets.token_hex(32), file=opened, flush=True)
        os.fsync(opened.fileno())
