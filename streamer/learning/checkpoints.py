"""The state of an unfinished task on disk, as safetensors alone."""

import os
import time
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from streamer.learning.teacher import Scores


class Checkpoints:
    """Keeps the teacher's scores and the latest training step of one task in `folder`.

    A file is replaced in one step, so a kill leaves the previous one. A file of another task, told by
    its `fingerprint`, or a damaged one, counts as absent.
    """

    def __init__(self, folder: Path, *, every_seconds: float = 60.0) -> None:
        self._folder = folder
        self._every_seconds = every_seconds
        self._saved_at = time.monotonic()

    def save_scores(self, fingerprint: str, scores: Scores) -> None:
        tensors = {"features": torch.tensor(scores.features), "logits": torch.tensor(scores.logits)}
        self._write("teacher", fingerprint, tensors)

    def load_scores(self, fingerprint: str) -> Scores | None:
        tensors = self._read("teacher", fingerprint)
        return Scores(tensors["features"].numpy(), tensors["logits"].numpy()) if tensors else None

    def save_if_due(self, fingerprint: str, step: int, model: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        if time.monotonic() - self._saved_at < self._every_seconds:
            return
        tensors = {f"model/{name}": p.detach() for name, p in model.named_parameters() if p.requires_grad}
        for index, moments in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{index}/{name}": value for name, value in moments.items()}
        self._write("trainer", fingerprint, tensors | {"step": torch.tensor(step)})
        self._saved_at = time.monotonic()

    def restore(self, fingerprint: str, model: nn.Module, optimiser: torch.optim.Optimizer) -> int:
        """Load the latest checkpoint, and return the number of steps that it had done: 0 without one."""
        tensors = self._read("trainer", fingerprint)
        if not tensors:
            return 0
        weights, state = {}, optimiser.state_dict()
        for key, value in tensors.items():
            match key.split("/"):
                case ["model", name]:
                    weights[name] = value
                case ["optimiser", index, name]:
                    state["state"].setdefault(int(index), {})[name] = value
        model.load_state_dict(weights, strict=False)
        optimiser.load_state_dict(state)
        return int(tensors["step"])

    def clear(self) -> None:
        for name in ("teacher", "trainer"):
            for suffix in ("safetensors", "partial"):
                (self._folder / f"{name}.{suffix}").unlink(missing_ok=True)
        if self._folder.is_dir() and not any(self._folder.iterdir()):
            self._folder.rmdir()

    def _write(self, name: str, fingerprint: str, tensors: dict[str, Tensor]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        partial = self._folder / f"{name}.partial"
        on_cpu = {key: value.cpu().contiguous() for key, value in tensors.items()}
        save_file(on_cpu, partial, metadata={"fingerprint": fingerprint})
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(self._folder / f"{name}.safetensors")

    def _read(self, name: str, fingerprint: str) -> dict[str, Tensor]:
        try:
            with safe_open(self._folder / f"{name}.safetensors", "pt") as file:
                if (file.metadata() or {}).get("fingerprint") != fingerprint:
                    return {}
                return {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118 (not a dict)
        except (FileNotFoundError, SafetensorError):
            return {}
