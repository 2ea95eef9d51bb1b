"""The server's app: the page's files and all the routes. docs/routes.md describes each."""

import mimetypes
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ...model.common.errors import MclnnError
from ...model.common.schema import Schema
from .access import LOGIN_PATH, Access, Guard
from .answers import explained, read_body

STATIC = Path(__file__).parent / "static"


class LoginRequest(Schema):
    token: str


def build_app(access: Access, data_routes: Iterable[Route]) -> ASGIApp:
    async def log_in(request: Request) -> Response:
        return access.log_in(request, (await read_body(request, LoginRequest)).token)

    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may call it plain text
    routes = [
        Route("/", lambda _: FileResponse(STATIC / "index.html")),
        Mount("/static", StaticFiles(directory=STATIC)),
        Route(LOGIN_PATH, log_in, methods=["POST"]),
        *data_routes,
    ]
    handlers: dict[Any, Any] = dict.fromkeys((HTTPException, MclnnError, Exception), explained)
    return Guard(Starlette(routes=routes, exception_handlers=handlers), access)
