"""A token classifier whose head can grow. The only file here that knows Hugging Face."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from safetensors import SafetensorError
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from streamer.errors import InputError
from streamer.learning.tags import Span, TagSet
from streamer.learning.windows import WINDOW_TOKENS, Window, WindowCutter, batch_by_length, word_rows
from streamer.progress import Progress, silent
from streamer.words import plain_tokenizer

# The bias of a tag that the loaded classifier lacks, such as B-PER in a model trained on IOB1.
_NEVER = -20.0


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Tagger(nn.Module):
    """An encoder and one linear head. The head is kept apart, since losses also apply it to prototypes."""

    def __init__(self, network: Any, tokenizer: Any, head: nn.Linear, tags: TagSet) -> None:
        super().__init__()
        self.network = network
        self.tokenizer = tokenizer
        self.head = head
        self.tags = tags

    @classmethod
    def load(cls, model: str | Path, device: torch.device | None = None) -> "Tagger":
        """From a hub name or a folder: a BIO token classifier, or any other encoder, which knows no type."""
        verbosity = transformers.logging.get_verbosity()
        # A bare encoder has no head, and the warning about that would only alarm.
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(model)
            network = transformers.AutoModelForTokenClassification.from_pretrained(model, dtype=torch.float32)
        except (OSError, ValueError, SafetensorError) as error:
            raise InputError(f"cannot load the model {model}: {str(error).splitlines()[0]}") from error
        finally:
            transformers.logging.set_verbosity(verbosity)
        if not tokenizer.is_fast or not isinstance(getattr(network, "classifier", None), nn.Linear):
            raise InputError(f"the model {model} needs a fast tokenizer and a linear head named `classifier`")
        if any(name.endswith("ForTokenClassification") for name in network.config.architectures or ()):
            head, tags = _ordered_head(network.classifier, network.config.id2label, model)
        else:
            head, tags = _zero_head(network.classifier.in_features, 1), TagSet()
        network.classifier = nn.Identity()
        return cls(network, tokenizer, head, tags).to(device or best_device()).eval()

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def cutter(self, *, spaced: bool = False) -> WindowCutter:
        tokenizer = plain_tokenizer(Tokenizer.from_str(self.tokenizer.backend_tokenizer.to_str()))
        return WindowCutter(tokenizer, size=min(WINDOW_TOKENS, self.tokenizer.model_max_length), spaced=spaced)

    def add_types(self, types: Iterable[str], *, seed: int) -> None:
        """Give the head rows for those of `types` that it lacks. They start unlikely: old answers stand."""
        old, known = self.head, len(self.tags)
        self.tags = self.tags.extended(types)
        head = _zero_head(old.in_features, len(self.tags))
        bound = 0.3 * old.in_features**-0.5
        with torch.no_grad():
            head.weight.uniform_(-bound, bound, generator=torch.Generator().manual_seed(seed))
            head.bias.fill_(-2.0)
            head.weight[:known], head.bias[:known] = old.weight, old.bias
        self.head = head.to(old.weight.device)

    def forward(self, windows: Sequence[Window]) -> Tensor:
        """The features (words, hidden) of one batch, in float32 whatever the encoder computed in."""
        tokens = [torch.tensor(window.tokens) for window in windows]
        padded = pad_sequence(tokens, batch_first=True, padding_value=self.tokenizer.pad_token_id or 0)
        mask = pad_sequence([torch.ones_like(row) for row in tokens], batch_first=True)
        half = half_precision(self.device)
        with torch.autocast(self.device.type, dtype=half, enabled=half is not None):
            hidden = self.network(input_ids=padded.to(self.device), attention_mask=mask.to(self.device)).logits
        firsts = np.concatenate([row * padded.shape[1] + window.firsts for row, window in enumerate(windows)])
        features: Tensor = hidden.flatten(0, 1)[torch.from_numpy(firsts)]
        return features.float()

    @torch.no_grad()
    def read(
        self, windows: Sequence[Window], progress: Progress = silent, task: str = "tagging"
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The features (words, hidden) and logits (words, tags) of all `windows`, without dropout."""
        self.eval()
        rows = word_rows(windows)
        features = np.empty((sum(map(len, rows)), self.head.in_features), np.float32)
        logits = np.empty((len(features), len(self.tags)), np.float32)
        batches = batch_by_length(windows, max_windows=16, max_tokens=2048)
        for done, batch in enumerate(batches, 1):
            hidden = self([windows[index] for index in batch])
            at = np.concatenate([rows[index] for index in batch])
            features[at], logits[at] = hidden.cpu().numpy(), self.head(hidden).cpu().numpy()
            progress(task, done, len(batches))
        return features, logits

    def find(self, texts: Sequence[str], progress: Progress = silent, task: str = "tagging") -> list[Span]:
        """The entities in `texts`. Made for scoring a tagger: ingestion has its own, faster runtime."""
        windows, spans = self.cutter().cut(texts), []
        if windows:
            best = self.read(windows, progress, task)[1].argmax(1)
            spans = self.tags.decode(best.tolist(), np.concatenate([w.words for w in windows]).tolist())
        return spans

    def save(self, folder: Path) -> None:
        """Write a folder that `AutoModelForTokenClassification` and `AutoTokenizer` load."""
        config = self.network.config
        config.id2label = dict(enumerate(self.tags.names))
        config.label2id = {name: index for index, name in config.id2label.items()}
        self.network.classifier = self.head
        try:
            self.network.save_pretrained(folder)
        finally:
            self.network.classifier = nn.Identity()
        self.tokenizer.save_pretrained(folder)


def half_precision(device: torch.device) -> torch.dtype | None:
    """What the encoder computes in under mixed precision; None where it stays in float32."""
    if device.type != "cuda":
        return None
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


def _zero_head(hidden: int, rows: int) -> nn.Linear:
    head = nn.Linear(hidden, rows)
    nn.init.zeros_(head.weight)
    nn.init.zeros_(head.bias)
    return head


def _ordered_head(loaded: nn.Linear, labels: dict[int, str], model: str | Path) -> tuple[nn.Linear, TagSet]:
    names = [labels[row] for row in range(len(labels))]
    if "O" not in names or any(name != "O" and name[:2] not in ("B-", "I-") for name in names):
        raise InputError(f"the model {model} must have BIO labels (O, B-x, I-x), but has {', '.join(names)}")
    tags = TagSet().extended(name[2:] for name in names if name != "O")
    head = _zero_head(loaded.in_features, len(tags))
    rows = [tags.names.index(name) for name in names]
    with torch.no_grad():
        head.bias.fill_(_NEVER)
        head.weight[rows] = loaded.weight
        head.bias[rows] = 0.0 if loaded.bias is None else loaded.bias
    return head, tags
