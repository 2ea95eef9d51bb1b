"""Notices when the settings or the model change, and prepares the change away from the loop."""

import logging
import stat
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from ...export.modelfile import model_path
from ...model.common.errors import MclnnError, UsageError, explain
from ...model.common.schema import read_toml
from ..controls import Controls
from ..settings import MAX_LIVE_SOURCES, LabelRule, Settings, SourceSettings
from ..sources.base import Source
from .loading import Loaded, Loader

log = logging.getLogger("mclnn")

# A file is read once it has stayed the same for this long, so that its writer has time to finish.
POLL_SECONDS = 0.4
# These are used when the outputs, the engine and the sources are opened.
NEED_RESTART = ("provider", "lost_after_seconds", "history", "web", "mqtt", "webhook", "metrics")
CLIPS_NEED_RESTART = ("folder", "quota_mb")
RULE_KEYS = {*LabelRule.model_fields, "watch", "ignore", "labels"}

Stamp = tuple[int, ...] | None


class Reloader:
    """`poll` it on each turn of the loop. `apply` takes a change, or raises and changes nothing."""

    def __init__(
        self, loader: Loader, loaded: Loaded, controls: Controls, apply: Callable[[Loaded], None]
    ) -> None:
        self._loader, self._controls, self._apply = loader, controls, apply
        self._loaded, self._model_stamp = loaded, _stamp(loaded.model_file)
        self._files = self._files_of(loaded.settings)
        self._read = self._seen = self._stamps()
        self._was_empty = self._is_empty()
        self._polled_at = time.monotonic()
        self._asked: list[Future[str]] = []  # the answers that wait for the next reload
        self._answering: list[Future[str]] = []  # and for the one under way
        self.refusal: str | None = None  # why the latest reload was refused
        self._busy = False
        self._prepared: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def ask(self, answer: Future[str]) -> None:
        """Reloads even if no file has changed. A reload that is under way may have read too early
        to count, so `answer` waits for the next.
        """
        self._asked.append(answer)

    def close(self) -> None:
        for answer in self._answering + self._asked:
            answer.set_exception(MclnnError("the listener has stopped"))

    def poll(self) -> None:
        if self._busy:
            if not self._prepared.empty():
                self._busy = False
                self._prepared.get()()
        elif self._asked:
            self._begin()
        elif time.monotonic() - self._polled_at >= POLL_SECONDS:
            self._polled_at = time.monotonic()
            before, self._seen = self._seen, self._stamps()
            if before == self._seen != self._read:
                self._begin()

    def _begin(self) -> None:
        self._read, self._busy = self._stamps(), True
        self._answering, self._asked = self._asked, []
        threading.Thread(target=self._prepare, name="reload", daemon=True).start()

    def _prepare(self) -> None:
        """On a thread, since opening a model or listing the microphones takes a while."""
        try:
            self._prepared.put(self._change())
        except Exception as error:  # whatever is wrong with the files, listening goes on
            cause = explain(error)
            self._prepared.put(lambda: self._refuse(cause))
        self._controls.wake()

    def _change(self) -> Callable[[], None]:
        """Reads the files, and gives the function with which the loop takes them up."""
        loader, old = self._loader, self._loaded
        settings = old.settings
        waiting: list[str] = []
        loader.look_for_config()
        if not loader.config or loader.config.is_file() or not loader.config.exists():  # no pipe
            if (empty := self._is_empty()) and not self._was_empty:
                raise UsageError(f"{loader.config} is empty; for the defaults, write version = 1")
            settings, waiting = _without_restart(loader.settings(), old.settings)
            self._was_empty = empty
        self._files = self._files_of(settings)  # a model that is still missing is watched too
        self._read = {file: self._read.get(file, _stamp(file)) for file in self._files}
        file = loader.model_file(settings)
        stamp = _stamp(file)
        same_model = (file, stamp) == (old.model_file, self._model_stamp)
        model = old.model if same_model else loader.model(settings, file)
        settings = loader.fitted(settings, model)
        kept, added = self._sources(settings)

        def take_up() -> None:
            before = {source: source.settings for source in kept}
            new = Loaded(settings, model, file, (*kept, *added))
            try:
                _set_rules(kept)
                self._apply(new)
            except Exception as error:
                _set_rules(before)
                return self._refuse(explain(error))
            self._loaded, self._model_stamp = new, stamp
            changed = {"the settings": settings != old.settings, "the model": not same_model}
            self._announce([what for what, did in changed.items() if did], waiting)

        return take_up

    def _sources(self, settings: Settings) -> tuple[dict[Source, SourceSettings], list[Source]]:
        """The sources that go on, each with its new rules, and the ones to open."""
        old = self._loaded
        if self._loader.sources_are_flagged or not (settings.sources or old.settings.sources):
            return {source: source.settings for source in old.sources}, []
        if not settings.sources:
            raise UsageError(
                f"{self._loader.config} names no source any more; "
                "to listen to the default microphone, restart"
            )
        tables = {_origin(table): table for table in settings.sources}
        if len(tables) < len(settings.sources):
            raise UsageError(f"{self._loader.config} gives a source twice; give it once")
        known = {_origin(table) for table in old.settings.sources}
        kept = {
            source: tables[origin]
            for source in old.sources
            if (origin := _origin(source.settings)) in tables
        }
        new = [table for origin, table in tables.items() if origin not in known]
        added = self._loader.choose(new, settings) if new else []
        if taken := {source.name for source in kept} & {source.name for source in added}:
            raise UsageError(f"two sources are called {taken.pop()}; name them apart")
        if sum(source.live for source in (*kept, *added)) > MAX_LIVE_SOURCES:
            raise UsageError(f"the live sources are past the limit of {MAX_LIVE_SOURCES}")
        return kept, added

    def _refuse(self, cause: str) -> None:
        self.refusal = cause
        log.warning("nothing was reloaded: %s", cause)
        while self._answering:
            self._answering.pop().set_exception(UsageError(cause))

    def _announce(self, changed: list[str], waiting: list[str]) -> None:
        self.refusal = None
        news = [f"reloaded {' and '.join(changed)}"] if changed else []
        if waiting:
            news.append(f"the change to {', '.join(waiting)} needs a restart")
        if news:
            log.warning("%s", "; ".join(news))
        while self._answering:
            self._answering.pop().set_result("; ".join(news) or "nothing had changed")

    def _is_empty(self) -> bool:
        """An editor may leave the file so for a moment, and an empty file is valid TOML."""
        config = self._loader.config
        return not config or (config.is_file() and not read_toml(config))

    def _files_of(self, settings: Settings) -> list[Path]:
        model = Path(settings.model).expanduser()
        with suppress(UsageError):
            model = model_path(settings.model)
        files = (self._loader.config, model, self._loader.corrected_model(settings))
        return [file for file in files if file]

    def _stamps(self) -> dict[Path, Stamp]:
        return {file: _stamp(file) for file in self._files}


def _stamp(file: Path) -> Stamp:
    """Changes when the file is written, or another is renamed over it."""
    try:
        status = file.stat()
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return ()  # a pipe cannot be read again
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _origin(source: SourceSettings) -> str:
    """All of a source's settings but its rules. If these change, it is another source."""
    return repr(source.model_dump(exclude=RULE_KEYS))


def _set_rules(tables: dict[Source, SourceSettings]) -> None:
    for source, table in tables.items():
        source.settings = table


def _without_restart(new: Settings, running: Settings) -> tuple[Settings, list[str]]:
    """`new`, but for the settings that cannot change now; and the names of those that would."""
    kept = {key: getattr(running, key) for key in NEED_RESTART}
    clips = {key: getattr(running.clips, key) for key in CLIPS_NEED_RESTART}
    waiting = [key for key, value in kept.items() if getattr(new, key) != value]
    waiting += [f"clips.{key}" for key, value in clips.items() if getattr(new.clips, key) != value]
    return new.model_copy(update=kept | {"clips": new.clips.model_copy(update=clips)}), waiting
