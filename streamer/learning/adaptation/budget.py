"""Sizes the training of `adapt` to the minutes that the user gives it.

The size follows from the model's arithmetic and not from a clock, so that a resumed run makes the same plan.
"""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from streamer.errors import InputError
from streamer.learning.methods import Training

MINUTES = 15.0
ENCODER_MINUTES = 10.0
_OPERATIONS_A_MINUTE = 60 * 55e9  # what one AVX2 core sustains in torch
_TRAINING_SHARE = 0.85  # the rest goes to matching, guessing, the verdict and the export to ONNX
_TOP_LAYERS = 2
_EPOCHS = 2
_FEWEST_STEPS = 150
_TOKENS_A_STEP = 300
_MOST_TOKENS = 300_000  # the trainer keeps about 10 kB for each


def checked_minutes(
    minutes: float | None, encoder_minutes: float | None, *, distil: bool = False
) -> tuple[float, float]:
    """Return the tagger's and the encoder's minutes, with the defaults for None. 0 leaves a model as it is."""
    if encoder_minutes is None:
        encoder_minutes = 0 if distil else ENCODER_MINUTES
    both = MINUTES if minutes is None else minutes, encoder_minutes
    for own in both:
        if own != 0 and not 1 <= own < math.inf:
            raise InputError(f"adapting a model takes at least one minute, or 0 to leave it as it is; got {own:g}")
    return both


@dataclass(frozen=True, slots=True)
class Budget:
    """The time for one model, whose encoder has `layers` of `hidden` units."""

    minutes: float
    layers: int
    hidden: int

    @classmethod
    def for_model(cls, folder: Path, minutes: float) -> "Budget":
        """Read the sizes of the transformers model in `folder`. Where they have other names, BERT's are assumed."""
        config = json.loads((folder / "config.json").read_bytes())
        layers = config.get("num_hidden_layers") or config.get("n_layers") or 12
        return cls(minutes, layers, config.get("hidden_size") or config.get("dim") or 768)

    @property
    def operations(self) -> int:
        """The arithmetic of reading one token."""
        return 24 * self.hidden**2 * self.layers

    @property
    def tokens(self) -> int:
        """The most tokens to train on."""
        return min(_MOST_TOKENS, int(self._layer_passes / (self.layers + _TOP_LAYERS * (1 + 3 * _EPOCHS))))

    @property
    def whole_model_tokens(self) -> int:
        """The tokens to train on if every layer is trained."""
        return int(self._layer_passes / (3 * self.layers))

    def training(self, tokens: int) -> Training:
        """Return the settings for a text of `tokens`. A short text gets more epochs, as far as the time allows."""
        affordable = (self._layer_passes / tokens - self.layers - _TOP_LAYERS) / (3 * _TOP_LAYERS)
        epochs = max(_EPOCHS, int(min(affordable, _FEWEST_STEPS * _TOKENS_A_STEP / tokens)))
        return Training(epochs=epochs, top_layers=_TOP_LAYERS, learning_rate=6e-4)

    @property
    def _layer_passes(self) -> float:
        """How often one token can go forward through one layer. With its backward pass, it counts three times."""
        return _TRAINING_SHARE * self.minutes * _OPERATIONS_A_MINUTE / (self.operations / self.layers)
