"""What all routes share: reading a JSON body, answering with JSON, and saying no."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ...model.common.errors import MclnnError, UsageError, explain
from ...model.common.schema import Schema
from ...model.common.text import printable
from ..links import LINK_PATH

log = logging.getLogger("mclnn")

MAX_BODY_BYTES = 16 << 10

Json = dict[str, Any]
Body = TypeVar("Body", bound=Schema)


def get(path: str, answer: Callable[[Request], object]) -> Route:
    """A route that gives the result of `answer` as JSON. That runs in a worker thread."""
    return Route(path, lambda request: JSONResponse(answer(request)), methods=["GET"])


def post(path: str, schema: type[Body], answer: Callable[[Request, Body], object]) -> Route:
    """The same for a POST, whose body must fit `schema`."""

    async def endpoint(request: Request) -> Response:
        body = await read_body(request, schema)
        return JSONResponse(await run_in_threadpool(answer, request, body))

    return Route(path, endpoint, methods=["POST"])


async def read_body(request: Request, schema: type[Body]) -> Body:
    # A form on another site can post without the browser asking first, but never as JSON.
    if request.headers.get("content-type", "").partition(";")[0].lower() != "application/json":
        raise HTTPException(415, "Send JSON, with the Content-Type application/json.")
    content = b""
    async for chunk in request.stream():
        content += chunk
        if len(content) > MAX_BODY_BYTES:
            raise HTTPException(413, "That is too much at once; a request holds at most 16 kB.")
    try:
        return schema.model_validate_json(content)
    except ValidationError as error:
        raise UsageError(_fault_in(error)) from error


def _fault_in(error: ValidationError) -> str:
    """Pydantic's own wording is for programmers."""
    first = error.errors()[0]
    if not (keys := [part for part in first["loc"] if isinstance(part, str)]):
        return "the request is not a JSON object"
    return {
        "missing": f"the request needs `{keys[-1]}`",
        "extra_forbidden": f"the request cannot hold `{keys[-1]}`",
        "too_long": f"choose at most {first.get('ctx', {}).get('max_length')} {keys[-1]} at once",
    }.get(first["type"], f"the request's `{keys[-1]}` has a value that it cannot have")


def refusal(error: HTTPException) -> Response:
    """How every route says no."""
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


async def explained(request: Request, error: Exception) -> Response:
    """The answer to a request that raised `error`."""
    if isinstance(error, HTTPException):
        return refusal(error)
    cause = printable(explain(error))
    if isinstance(error, MclnnError):
        return refusal(HTTPException(400 if isinstance(error, UsageError) else 409, cause))
    if not isinstance(error, ClientDisconnect):
        path = request.scope["path"]
        log.warning(
            "the page could not answer %s: %s",
            "a notice's link" if path.startswith(LINK_PATH) else path,  # a link is a secret
            cause,
        )
    return refusal(HTTPException(500, cause))
