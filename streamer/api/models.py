"""The methods of `Workspace` that train, choose, reapply and evaluate its models. They import torch when called."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

from streamer.api import inputs
from streamer.api.inputs import Documents, Location, Options
from streamer.errors import InputError
from streamer.lessons.labels import training_tasks
from streamer.progress import silent
from streamer.readers import ReadOptions
from streamer.store.folder import Folder
from streamer.store.versions import Kind, Setup, list_versions
from streamer.workspace.promoting import put_in_use
from streamer.workspace.redoing import relink, retag


class ModelMethods:
    """A base class of `Workspace`, and of nothing else."""

    _folder: Folder

    def fit(
        self,
        train: Documents | None = None,
        dev: Documents | None = None,
        *,
        corrections: bool = False,
        columns: Options = None,
        read: Options = None,
    ) -> dict[str, Any]:
        """Fit a new linker to gold ids, and with `corrections` to people's decisions too. Returns its report."""
        from streamer.fitting.fit import fit_workspace, with_corrections

        options = ReadOptions.of(columns, read)
        training, held_out = ([] if given is None else inputs.linked_of(given, options) for given in (train, dev))
        with self._folder.connect() as database:
            settings = Setup.read(database).settings
        training = with_corrections(self._folder, training) if corrections else training
        return fit_workspace(self._folder, settings, training, held_out, silent)

    def adapt(
        self,
        text: Documents | None = None,
        *,
        types: str | Iterable[str] = (),
        minutes: float | None = None,
        encoder_minutes: float | None = None,
        distil: bool = False,
        columns: Options = None,
        read: Options = None,
    ) -> dict[str, Any]:
        """Learn from the KB, and from unlabelled `text` or else the stored documents. `distil` shrinks the tagger.

        Returns, for the `tagger` and for the `encoder`, the result as a dict, or the reason why it was left as it is.
        """
        from streamer.learning.adaptation.adapt import adapt_workspace

        texts = None if text is None else inputs.bare_texts_of(text, ReadOptions.of(columns, read))
        wanted = [types] if isinstance(types, str) else list(types)
        done = adapt_workspace(
            self._folder, texts, minutes=minutes, encoder_minutes=encoder_minutes, types=wanted, distil=distil
        )
        return asdict(done)

    def learn(
        self,
        train: Documents | None = None,
        dev: Documents | None = None,
        *,
        corrections: bool = False,
        type: str | None = None,
        model: Location | None = None,
        columns: Options = None,
        read: Options = None,
    ) -> dict[str, Any]:
        """Teach the tagger the types that `train` marks, and with `corrections` the answered ones, or `type` alone.

        Each answered type makes a version. Returns the last, as `versions` lists it.
        """
        from streamer.learning.install import train_and_install
        from streamer.learning.jobs import train_here

        if train is None and not corrections:
            raise InputError("give labelled documents, or corrections=True to learn from the teaching queue's answers")
        if type and not corrections:
            raise InputError("type chooses among the answers, so it needs corrections=True")
        options = ReadOptions.of(columns, read)
        training, held_out = ([] if given is None else inputs.labelled_of(given, options) for given in (train, dev))
        if train is not None and not any(mention.type for document in training for mention in document.mentions or ()):
            raise InputError("no mention has a type, so there is nothing to learn")
        base = None if model is None else str(model)
        for task in training_tasks(self._folder, training, type) if corrections else [training]:
            version, _ = train_and_install(self._folder, task, held_out, base, train_here, silent)
        return next(row for row in self.versions() if (row["kind"], row["version"]) == ("tagger", version))

    def relink(self, *, apply: bool = False) -> dict[str, Any]:
        """Count the stored mentions that today's linker would move, and with `apply` move them."""
        return relink(self._folder, apply=apply)

    def retag(self, *, every: bool = False) -> dict[str, int]:
        """Tag again the documents that another version tagged, or `every` one that has no given mentions.

        Counts those `documents`, and those that `changed`.
        """
        return retag(self._folder, every=every)

    def evaluate(
        self,
        gold: Documents,
        *,
        report: Location | None = None,
        replay: str | Iterable[str] = (),
        columns: Options = None,
        read: Options = None,
    ) -> dict[str, Any]:
        """Score the workspace against gold labels. Returns what `streamer evaluate --json` prints.

        `report` is an .html file to write. `replay` may name "one-pass" and "corrected".
        """
        from streamer.evaluation.evaluate import evaluate_workspace
        from streamer.evaluation.report import check_report_path, write_report

        replays = {replay} if isinstance(replay, str) else set(replay)
        if unknown := replays - {"one-pass", "corrected"}:
            raise InputError(f"the replays are one-pass and corrected, not {unknown.pop()!r}")
        if report is not None:
            check_report_path(Path(report))
        documents = inputs.linked_of(gold, ReadOptions.of(columns, read))
        evaluation = evaluate_workspace(
            self._folder, documents, one_pass="one-pass" in replays, corrected="corrected" in replays
        )
        if report is not None:
            write_report(evaluation, Path(report), title=self._folder.path.name)
        return evaluation.figures

    def versions(self) -> list[dict[str, Any]]:
        """List every version of the models, with its report. Those in use are `active`."""
        with self._folder.connect() as database:
            return list_versions(database)

    def promote(self, model: Kind, version: int) -> dict[str, Any]:
        """Put a version in use from the next batch. Returns that `version`, and the one that it `was`."""
        return self._switch(model, version)

    def rollback(self, model: Kind) -> dict[str, Any]:
        """Go back to the version that was in use before. Returns what `promote` does."""
        return self._switch(model, None)

    def _switch(self, model: Kind, version: int | None) -> dict[str, Any]:
        if model not in get_args(Kind) or not (version is None or isinstance(version, int)):
            raise InputError(f"name the linker, tagger or encoder, and a version, not {model!r} and {version!r}")
        return put_in_use(self._folder, model, version)
