"""What is particular to ntfy: URLs that would leak, buttons, and proof that it got a notice."""

import re
from typing import Any
from urllib.parse import quote

import requests
from apprise.plugins.ntfy import NotifyNtfy

from ....model.common.errors import UsageError
from ..remote import Refused, is_on_the_internet
from .notices import Notice

PUBLIC_HOST = "ntfy.sh"


def check_url(url: str, plugin: NotifyNtfy) -> None:
    """Refuses a URL that would send notices or a password where the user did not mean them to."""
    server = re.split(r"[/?#]", url.partition("://")[2])[0].rpartition("@")[2].lower()
    host = (plugin.host or server).lower().rstrip(".")
    if plugin.mode == "cloud" and host != PUBLIC_HOST:
        # Apprise takes whatever it cannot use as a host for a topic on the public server.
        is_a_host = re.fullmatch(r"localhost|[\w.-]+:\d+|[\w-]+\.[\w.-]+|\[.*", server)
        if is_a_host or (len(plugin.topics) > 1 and "mode=cloud" not in url):
            raise UsageError(
                f"this ntfy URL would send to the public server {PUBLIC_HOST}; for a server of "
                f"your own, write ntfy://{server if is_a_host else 'HOST:PORT'}/TOPIC"
            )
    has_login = plugin.token or plugin.user or plugin.password
    # Naming a port is how a user says that a public-looking host speaks plain HTTP on purpose.
    is_exposed = host == PUBLIC_HOST or (is_on_the_internet(host) and not plugin.port)
    if plugin.mode == "private" and has_login and is_exposed and not plugin.secure:
        raise UsageError(
            "this ntfy URL would send its token or password over plain HTTP; for "
            f"{host}, begin it with ntfys:// and leave the rest as it is"
        )
    if not plugin.topics:
        raise UsageError("the ntfy URL names no topic; write ntfy://HOST/TOPIC")


def link_parameters(notice: Notice) -> dict[str, str]:
    """The parameters of a URL that give the notice its link and its buttons."""
    actions = "; ".join(
        f"http, {button.text}, {quote(button.url, safe=':/[]%')}, clear=true"
        for button in notice.buttons
    )
    return {name: value for name, value in (("click", notice.link), ("actions", actions)) if value}


class CheckedNtfy(NotifyNtfy):
    """Apprise takes any answer of 200 for success, even a login page or another site's."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        if (self.host or "").lower() == PUBLIC_HOST and not self.port:
            self.secure = True
        # Apprise then hands `request_auth` to `requests`, which is the way to its answers.
        self._bearer, self.auth = self.token if self.auth == "token" else None, "basic"

    @property
    def request_auth(self) -> Any:
        def prepare(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.register_hook("response", _refuse_web_page)
            if self._bearer:
                request.headers["Authorization"] = f"Bearer {self._bearer}"
            elif self.user or self.password:
                requests.auth.HTTPBasicAuth(self.user or "", self.password or "")(request)
            return request

        return prepare


def _refuse_web_page(answer: requests.Response, **_: Any) -> None:
    if answer.status_code == 200 and answer.text.lstrip().startswith("<"):
        raise Refused("it answers with a web page, so it is no ntfy; check the host and the port")
