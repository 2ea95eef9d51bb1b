"""Who may see the page: the token, and the checks that keep other sites out."""

import hashlib
import ipaddress
import os
import secrets
import socket
from dataclasses import dataclass
from email.utils import formatdate
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...model.common.errors import UsageError
from ...model.common.files import atomic_write
from ..settings.web import Web
from .answers import refusal
from .peers import is_another_user

# A token is typed on phones, so it has one letter case, and no letters that look alike.
TOKEN_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"
SHORTEST_TOKEN = 16
COOKIE_SECONDS = 400 * 86_400  # the longest that browsers allow
LOGIN_PATH = "/api/login"
# A proxy or a tunnel connects from loopback, on behalf of anyone.
PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "media-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'self'; "
    "require-trusted-types-for 'script'"
)
HEADERS = {
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


def kept_token(path: Path) -> str:
    """The token in the file at `path`, which is written with a new one if it is missing."""
    if not path.exists():
        groups = ("".join(secrets.choice(TOKEN_LETTERS) for _ in range(5)) for _ in range(4))
        with atomic_write(path, private=True) as file:
            file.write(f"{'-'.join(groups)}{os.linesep}".encode())
    token = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    if len(token) < SHORTEST_TOKEN:
        raise UsageError(
            f"the token in {path} is shorter than {SHORTEST_TOKEN} characters; "
            "delete the file, and a new one is made"
        )
    return token


@dataclass(frozen=True)
class Access:
    """The host names that the page answers to, and the token that it asks for."""

    own_names: frozenset[str]
    proxy_names: frozenset[str]
    token: str
    asks_everyone: bool  # or else only the machine's other users, which is safe on loopback alone
    frame_origins: tuple[str, ...] = ()  # the sites that may show the page within their own

    @classmethod
    def at(cls, bound_ip: str, settings: Web, token_file: Path) -> "Access":
        """The rules for a server whose socket is bound to `bound_ip`."""
        names = {"localhost", settings.host.lower()}
        loopback = ipaddress.ip_address(bound_ip).is_loopback
        if not loopback:
            machine = socket.gethostname().lower()
            names |= {machine, f"{machine.partition('.')[0]}.local"}
        # Naming a host means that others reach the page, through a proxy if not directly.
        proxies = {name.lower().strip("[]") for name in settings.hosts}
        proxies |= {_name_in(settings.url)} - {""}
        return cls(
            frozenset(names),
            frozenset(proxies),
            kept_token(token_file),
            asks_everyone=not loopback or settings.require_token or bool(proxies),
            frame_origins=tuple(settings.frame_origins),
        )

    @property
    def headers(self) -> dict[str, str]:
        """For each response that does not set its own."""
        framing = " ".join(self.frame_origins) or "'none'"
        return HEADERS | {"content-security-policy": f"{POLICY}; frame-ancestors {framing}"}

    def check(self, request: Request) -> None:
        """Raises an HTTPException that says why `request` is refused."""
        host = request.headers.get("host", "").lower()
        if not self._is_ours(_name_in(f"//{host}")):
            raise HTTPException(421, "This host name is not known. Add it to `hosts` in [web].")
        if not request.scope["path"].startswith("/api/"):
            return  # The page's own files hold no data, and a notice's link is its own key.
        self._check_site(request, host)
        if request.scope["path"] != LOGIN_PATH and not self.admits(request):
            raise HTTPException(401, "This needs the token.", {"www-authenticate": "Bearer"})

    def log_in(self, request: Request, typed: str) -> Response:
        """Gives the browser a cookie in return for the right token."""
        if not _same(typed.strip(), self.token):
            raise HTTPException(401, "That is not the token.")
        response, (name, value) = JSONResponse({}), self._cookie()
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(
            name, value, COOKIE_SECONDS, secure=secure, httponly=True, samesite="strict"
        )
        return response

    def _is_ours(self, name: str) -> bool:
        """Another site can point a name of its own at this machine, but it cannot own a number."""
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return name in self.own_names | self.proxy_names
        return True

    def _check_site(self, request: Request, host: str) -> None:
        if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            raise HTTPException(403, "Another site may not use this page.")
        origin = request.headers.get("origin", f"http://{host}").lower()
        # Some proxies replace the Host header, or leave its port out.
        if origin.partition("://")[2] != host and _name_in(origin) not in self.proxy_names:
            raise HTTPException(
                403,
                "Another site may not use this page. If you reach it through a proxy of your "
                f'own, add "{_name_in(origin) or "its name"}" to `hosts` in [web], and restart.',
            )

    def admits(self, request: Request) -> bool:
        """Whether `request` has the token, or needs none."""
        name, value = self._cookie()
        by_header = _same(request.headers.get("authorization", ""), f"Bearer {self.token}")
        if by_header or _same(request.cookies.get(name, ""), value):
            return True
        if self.asks_everyone or any(name in request.headers for name in PROXY_HEADERS):
            return False
        client, server = request.scope["client"], request.scope["server"]
        return bool(client and server) and not is_another_user(client, server)

    def _cookie(self) -> tuple[str, str]:
        """Its name and value. A host's ports share cookies, so each token has a name of its own."""
        digest = hashlib.sha256(f"mclnn {self.token}".encode()).hexdigest()
        return f"mclnn-{digest[:8]}", digest[8:]


def _name_in(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


class Guard:
    """Middleware that applies `Access` to each request, and adds its headers to each response."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in self._access.headers.items():
                    headers.setdefault(name, value)
                headers["date"] = formatdate(usegmt=True)
            await send(message)

        app = self._app
        try:
            self._access.check(Request(scope))
        except HTTPException as error:
            app = refusal(error)
        await app(scope, receive, send_with_headers)
