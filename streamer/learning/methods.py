"""Names the methods of learning a task, and holds the settings that they share."""

from dataclasses import dataclass, replace
from typing import Literal

from streamer.errors import InputError

NARROW = 384  # hidden units


@dataclass(frozen=True, slots=True, kw_only=True)
class Method:
    """A method, whose `kind` picks the loss. The fields from `debias` on are IS3's, with its authors' values."""

    kind: Literal["finetune", "selftrain", "ice", "is3", "refit"]
    lr_scale: float = 0.5  # the share of the encoder's learning rate, once there are old types to lose
    distant: bool = False  # the labels are automatic, and miss some mentions
    debias: Literal["logits", "gradient"] = "logits"  # Eq. 4, or the gradient scaling of the authors' code
    delta: float = 0.6
    prototype_weight: float = 0.1
    distillation_weight: float = 2.0

    def __post_init__(self) -> None:
        if not 0 <= self.delta <= 1:
            raise InputError(f"delta must be between 0 and 1, got {self.delta}")

    @property
    def needs_teacher(self) -> bool:
        return self.kind not in ("finetune", "ice")

    @property
    def needs_prototypes(self) -> bool:
        return self.kind == "refit" or (self.kind == "is3" and self.prototype_weight > 0)


FINETUNE = Method(kind="finetune")
IS3 = Method(kind="is3")
EXTENDNER = replace(IS3, delta=1.0, prototype_weight=0.0)
DEFAULT = Method(kind="refit")
DISTANT = Method(kind="refit", lr_scale=1.0, distant=True)

METHODS = {
    "finetune": FINETUNE,
    "selftrain": Method(kind="selftrain"),
    "extendner": EXTENDNER,
    "ice": Method(kind="ice"),
    "is3": IS3,
    "is3-gradient": replace(IS3, debias="gradient"),
    "is3-no-debias": replace(IS3, delta=1.0),
    "is3-no-prototypes": replace(IS3, prototype_weight=0.0),
    "is3-no-both": EXTENDNER,
    "default": DEFAULT,
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Training:
    """The optimiser's settings. It is AdamW, which warms up for a tenth of the steps and then decays linearly."""

    epochs: int | None = None  # None: 3, or up to 8 where that gives too few steps
    learning_rate: float = 2e-4  # for a NARROW encoder; a wider one gets less, in proportion
    head_learning_rate: float = 3e-3
    batch_windows: int = 8
    batch_tokens: int = 512
    top_layers: int | None = None  # how many of the encoder's layers are trained where there is a teacher; None: all
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("epochs", "learning_rate", "head_learning_rate", "batch_windows", "batch_tokens", "top_layers"):
            value = getattr(self, name)
            if value is not None and not value > 0:
                raise InputError(f"{name} must be above 0, got {value}")

    @classmethod
    def for_encoder(cls, hidden: int, layers: int) -> "Training":
        """Return the settings for a trained tagger. A wide one trains only its upper half, at twice the rate."""
        return cls(top_layers=layers // 2, learning_rate=4e-4) if hidden > NARROW and layers > 1 else cls()

    def frozen_layers(self, layers: int) -> int:
        return max(0, layers - (self.top_layers or layers))

    def epochs_for(self, batches: float) -> int:
        return self.epochs or min(8, max(3, round(110 / batches)))
