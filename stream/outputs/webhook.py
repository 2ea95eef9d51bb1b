"""Posts each event, and each change in a source's state, as JSON."""

import base64
import http.client
from contextlib import closing
from urllib.parse import quote

from ...model.common.errors import MclnnError, UsageError
from ..messages import Event, Message, Status, to_json
from ..settings import Webhook as Settings
from ..urls import credentials, split_url
from .base import Outbox, QueuedOutput, TryAgain

CONNECTIONS = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}
PASSING_STATUSES = (408, 425, 429)


class Webhook(QueuedOutput[str]):
    """It follows no redirect, so that events reach the address that was set and no other."""

    name = "webhook"

    def __init__(self, settings: Settings) -> None:
        self._url, self._timeout = split_url(settings.url), settings.timeout_seconds
        if self._url.scheme not in CONNECTIONS:
            raise UsageError("the webhook's URL must begin with http:// or https://")
        self._headers = {"Content-Type": "application/json", "User-Agent": "mclnn"}
        if login := credentials(self._url):
            token = base64.b64encode(":".join(login).encode()).decode()
            self._headers["Authorization"] = f"Basic {token}"
        self.outbox = Outbox(self.name, self._post)

    def send(self, message: Message) -> None:
        if isinstance(message, Event | Status):
            self.outbox.put(to_json(message))

    def _post(self, body: str) -> None:
        url = self._url
        host = url.netloc.rpartition("@")[2]
        target = quote(f"{url.path or '/'}?{url.query}".removesuffix("?"), "%/?:@!$&'()*+,;=[]")
        try:
            with closing(CONNECTIONS[url.scheme](host, timeout=self._timeout)) as connection:
                connection.request("POST", target, body.encode(), self._headers)
                status = connection.getresponse().status
        except (OSError, http.client.HTTPException) as error:
            raise TryAgain(f"cannot reach {host} ({error})") from error
        if status >= 500 or status in PASSING_STATUSES:
            raise TryAgain(f"{host} answers {status}")
        if status >= 300:
            raise MclnnError(f"{host} answers {status}; check the URL and its password")
