"""Teaches a listener that is running: its lessons go to a corrected copy of its model."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ...export.lessons import Note, notes_of
from ...export.modelfile import Model, load_model, model_path
from ...model.common.errors import MclnnError, explain
from ...model.common.files import atomic_write, make_private_folder
from ..data_folder import corrected_model, data_folder
from ..settings import Settings
from .examples import Example, MethodChoice
from .in_use import is_built_from
from .learning import Learner, fingerprint
from .moving import ExamplesMissing, Places, move
from .proposals import Proposal, propose, propose_undo
from .saving import example_files, remove_examples, save, write_private

_writing = threading.RLock()  # the page, a key and a reload each have a thread of their own


class Corrector:
    """The lessons of the listener that has these settings. Every method blocks.

    It reads the disk each time, because the listener takes a moment to reload after a change.
    """

    def __init__(self, settings: Settings) -> None:
        self._name, self._copy = settings.model, corrected_model(settings)
        folders = (settings.clips.folder, data_folder(settings) / "clips")
        self._places = Places(self._copy, [Path(one).expanduser() for one in folders if one])

    def lessons(self) -> list[Note]:
        """Those in force, oldest first."""
        return notes_of(self._model())

    def warning(self) -> str | None:
        """Why the corrected copy is still that of an older model, if it is."""
        return self.catch_up()

    def propose(
        self,
        label: str,
        examples: Sequence[Example],
        kept: Iterable[Example] = (),
        method: MethodChoice = "auto",
    ) -> Proposal:
        return propose(self._model(), label, examples, kept, method)

    def propose_undo(self, lesson_id: str, kept: Iterable[Example] = ()) -> Proposal:
        return propose_undo(self._model(), lesson_id, kept)

    def apply(self, proposal: Proposal) -> Callable[[], None]:
        """Writes a proposal that starts from the model in use, and gives the way to revert it."""
        with _writing:
            start = self._model()
            if proposal.start.content != start.content:
                raise MclnnError("this preview is out of date, so nothing changed; try again")
            existed = self._copy.exists()
            examples = {path: path.read_bytes() for path in example_files(self._copy)}
            make_private_folder(self._copy.parent)
            start_file = self._copy if existed else model_path(self._name)
            save(
                proposal.model, self._copy, start=start, start_file=start_file, audio=proposal.audio
            )

        def revert() -> None:
            with _writing:
                for path in (path for path in examples if not path.exists()):
                    write_private(path, examples[path])
                if existed:
                    with atomic_write(self._copy) as file:
                        file.write(start.content)
                else:
                    self._copy.unlink(missing_ok=True)
                remove_examples(self._copy, keep=[path.stem for path in examples])

        return revert

    def catch_up(self) -> str | None:
        """Builds the copy again if the named model has changed, or says why it cannot."""
        try:
            with _writing:
                if self._copy.exists():
                    self._rebuild(load_model(str(self._copy)), model_path(self._name))
        except ExamplesMissing as error:
            return (
                f"the corrections keep an older '{self._name}' in use, because {error}. "
                "Undo those on the page, or with mclnn-teach --undo ID -o "
                f"{self._copy}, and the others will move to the newer one"
            )
        except Exception as error:  # whatever is wrong, listening goes on with the copy
            return f"the corrections keep an older '{self._name}' in use: {explain(error)}"
        return None

    def _rebuild(self, copy: Model, named: Path) -> None:
        """The named model's own lessons, less those undone here, and then those given here."""
        if is_built_from(copy.description.built_from, named):
            return
        old, new = Learner(copy), Learner(load_model(self._name))
        in_copy, in_named = ({one.note.id for one in side.lessons} for side in (old, new))
        inherited = {*old.built_from.lessons}
        if not old.built_from.sha256 and named.stat().st_mtime < self._copy.stat().st_mtime:
            inherited = in_named  # an earlier release did not record them
        lessons = [one for one in new.lessons if one.note.id not in inherited - in_copy]
        lessons += [one for one in old.lessons if one.note.id not in inherited | in_named]
        model, audio = move(old, lessons, new, self._places)
        save(model, self._copy, start=copy, start_file=named, audio=audio)

    def _model(self) -> Model:
        if self._copy.exists():
            self.catch_up()
            return load_model(str(self._copy))
        named = load_model(self._name)
        changes = {"built_from": fingerprint(named, notes_of(named))}
        return replace(named, description=named.description.model_copy(update=changes))
