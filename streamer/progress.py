"""How long work reports its progress, without knowing who shows it."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, task: str, done: int, total: int | None) -> None:
        """Say that `done` of `total` units of `task` are finished; `total` is None when unknown."""


def silent(task: str, done: int, total: int | None) -> None:
    """Show nothing."""
