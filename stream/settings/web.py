"""The settings of the page."""

import re

from pydantic import Field, field_validator

from .table import Table

ADDRESS = re.compile(r"(?:\[?(?P<host>[^/\s]*?)]?:)?(?P<port>[0-9]{1,5})")
HOST_NAME = re.compile(r"[\w-]+(?:\.[\w-]+)*", re.ASCII)


class Web(Table):
    """[web]: where the page is served, and who may see it."""

    address: str = ""
    folder: str = ""
    hosts: list[str] = []
    require_token: bool = False
    max_viewers: int = Field(16, ge=1, le=256)

    @field_validator("address")
    @classmethod
    def _is_an_address(cls, address: str) -> str:
        match = ADDRESS.fullmatch(address)
        if address and not (match and int(match["port"]) <= 65_535):
            raise ValueError("write PORT or HOST:PORT, as in 8080 or 0.0.0.0:8080")
        return address

    @field_validator("hosts")
    @classmethod
    def _are_names(cls, hosts: list[str]) -> list[str]:
        for host in hosts:
            if not HOST_NAME.fullmatch(host):
                raise ValueError(f"write '{host}' as a bare name, as in sounds.example.org")
        return hosts

    @property
    def host(self) -> str:
        return self.address.rpartition(":")[0].strip("[]") or "127.0.0.1"

    @property
    def port(self) -> int:
        return int(self.address.rpartition(":")[2])
