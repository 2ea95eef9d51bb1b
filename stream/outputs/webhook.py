"""Posts each event, and each change in a source's state, as JSON."""

import base64
import http.client
from contextlib import closing
from urllib.parse import quote

from ...model.common.errors import UsageError
from ..messages import Event, Message, Status, to_json
from ..settings import Webhook as WebhookSettings
from ..urls import credentials, split_url
from .outbox import QueuedOutput, TryAgain
from .remote import CONNECT_SECONDS, Faulted, RemoteOutbox, Unanswered, refusal

CONNECTIONS = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}


class WebhookOutput(QueuedOutput[str]):
    """Follows no redirect, so that events reach the address that was set and no other."""

    name = "webhook"

    def __init__(self, settings: WebhookSettings) -> None:
        self._url, self._timeout = split_url(settings.url), settings.timeout_seconds
        if self._url.scheme not in CONNECTIONS:
            raise UsageError("the webhook's URL must begin with http:// or https://")
        self._headers = {"Content-Type": "application/json", "User-Agent": "mclnn"}
        if login := credentials(self._url):
            token = base64.b64encode(":".join(login).encode()).decode()
            self._headers["Authorization"] = f"Basic {token}"
        for name, value in settings.headers.items():
            # Names ignore letter case, and the user's header replaces ours.
            ours = next((one for one in self._headers if one.lower() == name.lower()), name)
            self._headers[ours] = value
        self.outbox = RemoteOutbox(self.name, self.post)

    @property
    def failed(self) -> bool:
        return bool(self.dropped)

    def send(self, message: Message) -> None:
        if isinstance(message, Event | Status):
            self.outbox.put(to_json(message))

    def post(self, line: str) -> None:
        """Tries once. Its errors name the host alone, since the rest of a URL may be a secret."""
        url = self._url
        host = url.netloc.rpartition("@")[2]
        target = quote(f"{url.path or '/'}?{url.query}".removesuffix("?"), "%/?:@!$&'()*+,;=[]")
        connection = CONNECTIONS[url.scheme](host, timeout=min(self._timeout, CONNECT_SECONDS))
        with closing(connection):
            try:
                connection.connect()
            except OSError as error:
                raise TryAgain(f"cannot reach {host} ({error.strerror or error})") from error
            try:
                connection.sock.settimeout(self._timeout)
                connection.request("POST", target, line.encode(), self._headers)
                status = connection.getresponse().status
            except TimeoutError as error:
                raise Unanswered(f"{host} gave no answer in {self._timeout:g} s") from error
            except (OSError, http.client.HTTPException) as error:
                raise Faulted(f"{host} hung up, or does not answer in HTTP") from error
        if 300 <= status < 400:
            raise refusal(status, f"{host} answers {status}, a redirect; give the final URL")
        if status >= 400:
            remedy = "; check the URL, its password and the headers" if status < 408 else ""
            raise refusal(status, f"{host} answers {status}{remedy}")
