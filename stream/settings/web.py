"""The settings of the page."""

import re

from pydantic import Field, field_validator

from .table import Table

ADDRESS = re.compile(r"(?:\[?(?P<host>[^/\s]*?)]?:)?(?P<port>[0-9]{1,5})")
NAME = r"[\w-]+(?:\.[\w-]+)*"
HOST_NAME = re.compile(rf"{NAME}|\[?[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*]?", re.ASCII)
SITE = re.compile(rf"https?://{NAME}(?::[0-9]{{1,5}})?/?", re.ASCII | re.IGNORECASE)
PAGE_URL = re.compile(
    rf"https?://(?:{NAME}|\[[0-9a-f:.]+])(?::[0-9]{{1,5}})?(?:/[\w.~%/-]*)?",
    re.ASCII | re.IGNORECASE,
)


class Web(Table):
    """[web]: where the page is served, and who may see it."""

    address: str = ""
    folder: str = ""
    hosts: list[str] = []
    url: str = ""  # by which a phone reaches the page, for the links in notices
    frame_origins: list[str] = []  # the sites that may show the page within their own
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
                raise ValueError(f"write '{host}' with no port or scheme, as in sounds.example.org")
        return hosts

    @field_validator("url")
    @classmethod
    def _is_a_url(cls, url: str) -> str:
        if url and not PAGE_URL.fullmatch(url):
            raise ValueError("write the page's address, as in https://sounds.example.org")
        return url

    @field_validator("frame_origins")
    @classmethod
    def _are_origins(cls, origins: list[str]) -> list[str]:
        if not all(map(SITE.fullmatch, origins)):
            raise ValueError("write each site with no path, as in http://homeassistant.local:8123")
        return [origin.rstrip("/") for origin in origins]

    @property
    def host(self) -> str:
        return self.address.rpartition(":")[0].strip("[]") or "127.0.0.1"

    @property
    def port(self) -> int:
        return int(self.address.rpartition(":")[2])
