"""Typed settings, read from TOML, with errors that name the key and the nearest right one."""

import re
import tomllib
import typing
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from .errors import UsageError, without_urls
from .text import suggestion

MAX_TOML_BYTES = 1_000_000


class Schema(BaseModel):
    """A table of settings. It cannot be changed, and it refuses keys that it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


S = TypeVar("S", bound=Schema)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_TOML_BYTES + 1)
        if len(content) > MAX_TOML_BYTES:
            raise UsageError(f"{path} is not a settings file: it is larger than 1 MB")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from error


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, table by table."""
    result = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both_tables else value
    return result


def parse(schema: type[S], values: object, origin: object) -> S:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        # A mistyped key also shows as a missing one; the mistyping is the cause.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise UsageError(f"{origin}: {_explain(schema, first)}") from None


def _explain(schema: type[Schema], problem: ErrorDetails) -> str:
    key = ".".join(map(str, problem["loc"]))
    value = without_urls(repr(problem["input"]))
    if problem["type"] == "extra_forbidden":
        *tables, name = problem["loc"]
        return f"unknown key '{key}'; {suggestion(name, _keys(schema, tables))}"
    if problem["type"] == "literal_error":
        choices = re.findall(r"'(.*?)'", problem["ctx"]["expected"])
        if choices:
            return f"{key} cannot be {value}; {suggestion(problem['input'], choices)}"
    message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if isinstance(problem["input"], dict | list) or "password" in key:
        return f"{key}: {message}".removeprefix(": ")
    return f"{key} cannot be {value}: {message}"


def _keys(schema: type[Schema], tables: list[int | str]) -> list[str]:
    """The keys allowed in the table at the path `tables`."""
    kind: Any = schema
    for table in tables:
        if isinstance(kind, type) and issubclass(kind, Schema):
            kind = kind.model_fields[str(table)].annotation
        else:  # a list or a dict of tables
            kind = typing.get_args(kind)[-1]
    return list(kind.model_fields)
