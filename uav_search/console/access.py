"""Who may use the server: whoever has the token, from the server's own page."""

import hmac
import ipaddress
import os
import secrets
import socket
import time
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

TOKEN_KEPT_S = 12 * 3600.0


def load_token(file: Path) -> str:
    """The token of the last server that started today, so that an open page keeps its buttons across a restart."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(os.open(file, os.O_RDWR | os.O_CREAT, 0o600), "r+", encoding="ascii", errors="ignore") as kept:
        token = kept.read()
        if len(token) != 32 or not token.isalnum() or abs(time.time() - file.stat().st_mtime) > TOKEN_KEPT_S:
            token = secrets.token_hex(16)
        kept.seek(0)
        kept.write(token)
        kept.truncate()
    return token


def guard(token: str, listening_name: str) -> Middleware:
    """The token travels in a header and never in a cookie, so a browser does not add it to another site's request."""
    machine = socket.gethostname().lower()
    own_names = {"localhost", machine, f"{machine.partition('.')[0]}.local", listening_name.lower()}

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "").lower()
        # A site that points its own name at this machine (DNS rebinding) counts as the same origin to the browser.
        if not _is_own(host, own_names):
            raise web.HTTPForbidden(text="open this page by the machine's address, or give that name to --host")
        if request.path != "/":
            origin = f"{request.scheme}://{host}"
            foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
            if foreign or request.headers.get("Origin", origin).lower() != origin:
                raise web.HTTPForbidden(text="requests from other sites are refused")
        if request.path != "/" and not _is_secret(request.path, token):
            offered = request.headers.get("Authorization", "").encode(errors="replace")
            if not hmac.compare_digest(offered, f"Bearer {token}".encode()):
                raise web.HTTPUnauthorized(text="open the link that uav-search watch printed; it carries the token")
        return await handler(request)

    return check


def files_path(token: str) -> str:
    """A link or an image cannot carry a header, so results and tiles have a secret address."""
    return f"/files/{hmac.digest(token.encode(), b'files', 'sha256').hex()[:32]}"


def _is_secret(path: str, token: str) -> bool:
    return hmac.compare_digest("/".join(path.split("/")[:3]).encode(errors="replace"), files_path(token).encode())


def _is_own(host: str, names: set[str]) -> bool:
    """An address in digits cannot be rebound, so any will do."""
    name, _, port = host.rpartition(":")
    name = name if port.isdigit() else host
    try:
        ipaddress.ip_address(name.removeprefix("[").removesuffix("]"))
    except ValueError:
        return name in names
    return True
