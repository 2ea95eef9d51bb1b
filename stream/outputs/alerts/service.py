"""A route to a phone or an inbox, through Apprise."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote
from weakref import WeakKeyDictionary

import apprise
from apprise.plugins.base import _delivery_tracker
from apprise.plugins.ntfy import NotifyNtfy

from ....model.common.errors import UsageError
from ....model.common.text import suggestion
from ...urls import scheme_only, without_parts_of
from ..remote import ANSWER_SECONDS, Refused
from . import ntfy
from .failures import Complaint, Redirected, collecting, failure_from
from .notices import Notice
from .priorities import Priorities

ASSET = apprise.AppriseAsset(
    app_id="mclnn",
    app_desc="mclnn",
    app_url="",
    # With no addresses of images, a notice holds nothing that a phone would fetch.
    image_url_mask="",
    image_url_logo="",
    async_mode=False,
    interpret_emojis=False,
    # Following a 301 or 302 turns the request into a GET, which succeeds and stores nothing.
    http_redirects=False,
)
# They report success, and drop any attachment that is no image.
IMAGES_ONLY = ("BlueSky", "Dot.", "GroupMe", "Pushover", "Pushsafer", "SMS Eagle", "Twitter")


class ServiceRoute:
    """One Apprise URL. Any part of it may be a token, so only its service and server are named."""

    def __init__(self, url: str, *, with_clips: bool) -> None:
        self._url = url = url.strip()
        self._address, _, query = url.partition("?")
        pairs = (part.partition("=") for part in query.split("&") if part)
        self._query = {name.lower(): unquote(value) for name, _, value in pairs}
        plugin = self._checked_plugin()
        self._service, self._priorities = plugin.service_name, Priorities(plugin, self._query)
        self.name = _describe(plugin)
        if with_clips and not plugin.attachment_support:
            raise UsageError(f"{self.name} takes no attachments; remove attach_clip from its alert")
        # A plugin is kept, since it may hold a login, and it paces the requests.
        self._plugin_for = lru_cache(8)(_instantiate)
        # Apprise notes here which recipients have a notice, and skips them on another try.
        self._served: WeakKeyDictionary[Notice, set[Any]] = WeakKeyDictionary()

    def deliver(self, notice: Notice) -> None:
        if notice.clip and self._service in IMAGES_ONLY:
            raise Refused("it drops audio; remove attach_clip from its alert")
        if notice.clip and not Path(notice.clip).is_file():
            raise Refused("the clip was removed before it could be sent")
        parameters, body = self._priorities.parameters(notice.urgency), notice.body
        if "rto" not in self._query:  # Apprise's 4 s would call a slow success a failure
            parameters["rto"] = str(ANSWER_SECONDS)
        if self._service == "ntfy" and not {"click", "actions"} & self._query.keys():
            parameters |= ntfy.link_parameters(notice)
        else:
            links = [("Open", notice.link), *notice.buttons]
            body += "".join(f"\n{text}: {url}" for text, url in links if url)
        try:
            self._send(notice, body, parameters)
        except Redirected:
            self._send(notice, body, parameters | {"redirect": "yes"})

    def abort(self) -> None:
        """A request ends with the program."""

    def _send(self, notice: Notice, body: str, parameters: Mapping[str, str | None]) -> None:
        # A service may refuse our parameters beside the user's, which must not cost the notice.
        plugins = map(self._plugin_for, (self._url_with(parameters), self._url))
        plugin = next(one for one in plugins if one is not None)
        _delivery_tracker.set(self._served.setdefault(notice, set()))
        with collecting() as complaints:
            delivered = plugin.notify(
                body=body,
                title=notice.title,
                notify_type=apprise.NotifyType(notice.tone),
                body_format=apprise.NotifyFormat.TEXT,  # so that users' names are not markup
                attach=apprise.AppriseAttachment(notice.clip, asset=ASSET) if notice.clip else None,
            )
        if not delivered:
            raise failure_from(complaints, self._hidden)

    def _url_with(self, parameters: Mapping[str, str | None]) -> str:
        """The user's other parameters stay exactly as they were typed."""
        typed = self._url.partition("?")[2].split("&")
        parts = [one for one in typed if one and one.partition("=")[0].lower() not in parameters]
        parts += [f"{name}={quote(value, safe='')}" for name, value in parameters.items() if value]
        return f"{self._address}?{'&'.join(parts)}"

    def _checked_plugin(self) -> apprise.NotifyBase:
        with collecting() as complaints:
            plugin = apprise.Apprise.instantiate(self._url, asset=ASSET)
        if isinstance(plugin, NotifyNtfy):
            ntfy.check_url(self._url, plugin)
        # Apprise merely warns of a recipient that it cannot use, and goes on without it.
        if plugin is None or any("invalid" in one.text.lower() for one in complaints):
            raise UsageError(self._why_unusable(complaints))
        if not 0 <= (plugin.port or 0) <= 65_535:
            raise UsageError(f"the {plugin.service_name} URL has a port above 65535")
        return plugin

    def _why_unusable(self, complaints: list[Complaint]) -> str:
        scheme, found, _ = self._url.partition("://")
        if not found or not scheme.isalnum():
            return "a notice's URL must begin with its service, as in ntfy://HOST/TOPIC"
        if scheme.lower() in ("http", "https"):
            return (
                f"{scheme_only(self._url)} names no service that takes notices; write "
                "ntfy://HOST/TOPIC for an ntfy server (ntfys:// with TLS), or use --webhook"
            )
        if scheme.lower() not in (schemes := apprise.NotificationManager().schemas()):
            advice = suggestion(scheme, schemes)
            advice = advice if advice.endswith("?") else "Apprise's documentation lists them"
            return f"there is no service '{scheme}' for notices; {advice}"
        plugin = apprise.NotificationManager()[scheme.lower()]
        cause = f" ({self._hidden(complaints[0].text)})" if complaints else ""
        return f"the {plugin.service_name} URL is wrong{cause}; see {plugin.setup_url}"

    def _hidden(self, text: str) -> str:
        return without_parts_of(self._url, text).rstrip(".")


def _instantiate(url: str) -> apprise.NotifyBase | None:
    plugin = apprise.Apprise.instantiate(url, asset=ASSET)
    if isinstance(plugin, NotifyNtfy):
        return ntfy.CheckedNtfy(**apprise.plugins.url_to_dict(url), asset=ASSET)
    return plugin


def _describe(plugin: apprise.NotifyBase) -> str:
    name, host = str(plugin.service_name), plugin.host or ""
    if name == "ntfy" and host.lower() in ("", ntfy.PUBLIC_HOST):
        return f"the public server {ntfy.PUBLIC_HOST}"
    # Some services keep a token where the host would be, so only a plain server is named.
    is_a_server = name == "ntfy" or (
        "host" in plugin.template_tokens
        and ("." in host or plugin.port)
        and host in plugin.url(privacy=True)
    )
    port = f":{plugin.port}" if plugin.port else ""
    return f"{name} at {host}{port}" if is_a_server else name
