"""Holds a token classifier for training, with a head that can grow. No other file here uses Hugging Face."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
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
from streamer.learning.layers import layer_stack, starting_at
from streamer.learning.tags import CorpusSpan, TagSet
from streamer.learning.windows import Window, WindowCutter, reading_batches, word_rows
from streamer.models.card import STRICT_TYPES
from streamer.models.devices import uses_gpu
from streamer.models.labels import standard_labels
from streamer.models.quiet import quiet_transformers
from streamer.progress import Progress, silent
from streamer.settings import Device
from streamer.text.words import plain_tokenizer

# The bias of a tag that the loaded classifier lacks, such as B-PER in a model trained on IOB1.
_NEVER = -20.0


def best_device(setting: Device = "auto") -> torch.device:
    return torch.device("cuda" if uses_gpu(setting) else "cpu")


class TrainableTagger(nn.Module):
    """An encoder and one linear head. The head is kept apart, since losses also apply it to prototypes."""

    def __init__(self, network: Any, tokenizer: Any, head: nn.Linear, tags: TagSet) -> None:
        super().__init__()
        self.network = network
        self.tokenizer = tokenizer
        self.head = head
        self.tags = tags

    @classmethod
    def load(cls, model: str | Path, device: torch.device | None = None) -> "TrainableTagger":
        """Load a hub name or a folder: a BIO token classifier, or a bare encoder, which starts with no type."""
        try:
            with quiet_transformers():  # a bare encoder has no head, and the warning about that would only alarm
                tokenizer = transformers.AutoTokenizer.from_pretrained(model, trust_remote_code=False)
                network, loaded = transformers.AutoModelForTokenClassification.from_pretrained(
                    model, dtype=torch.float32, output_loading_info=True, trust_remote_code=False, use_kernels=False
                )
        except (OSError, ValueError, SafetensorError) as error:
            raise InputError(f"cannot load the model {model}: {str(error).splitlines()[0]}") from error
        if not tokenizer.is_fast or not isinstance(getattr(network, "classifier", None), nn.Linear):
            raise InputError(f"the model {model} needs a fast tokenizer and a linear head named `classifier`")
        if missing := sorted(name for name in loaded["missing_keys"] if not name.startswith("classifier.")):
            raise InputError(f"the files of {model} lack {len(missing)} of its weights, such as {missing[0]}")
        if any(name.endswith("ForTokenClassification") for name in network.config.architectures or ()):
            head, tags = _ordered_head(network.classifier, network.config.id2label, model)
            strict = getattr(network.config, STRICT_TYPES, ())
            tags = TagSet(tags.types, tuple(name for name in tags.types if name in strict))
        else:
            head, tags = _zero_head(network.classifier.in_features, 1), TagSet()
        network.classifier = nn.Identity()
        return cls(network, tokenizer, head, tags).to(device or best_device()).eval()

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def cutter(self, *, spaced: bool = False) -> WindowCutter:
        tokenizer = plain_tokenizer(Tokenizer.from_str(self.tokenizer.backend_tokenizer.to_str()))
        # As in a prepared model's card: RoBERTa's first two positions are not for tokens.
        positions = getattr(self.network.config, "max_position_embeddings", 514) - 2
        return WindowCutter(tokenizer, max_tokens=min(self.tokenizer.model_max_length, positions), spaced=spaced)

    def add_types(self, types: Iterable[str], *, seed: int, strict: bool = True) -> None:
        """Give the head rows for those of `types` that it lacks. They start improbable, so old answers stand."""
        old, known = self.head, len(self.tags)
        self.tags = self.tags.extended(types, strict=strict)
        head = _zero_head(old.in_features, len(self.tags))
        bound = 0.3 * old.in_features**-0.5
        with torch.no_grad():
            head.weight.uniform_(-bound, bound, generator=torch.Generator().manual_seed(seed))
            head.bias.fill_(-2.0)
            head.weight[:known], head.bias[:known] = old.weight, old.bias
        self.head = head.to(old.weight.device)

    def forward(self, windows: Sequence[Window]) -> Tensor:
        """Return the features (words, hidden) of one batch, in float32 whatever the encoder computed in."""
        tokens = [torch.tensor(window.tokens) for window in windows]
        padded = pad_sequence(tokens, batch_first=True, padding_value=self.tokenizer.pad_token_id or 0)
        mask = pad_sequence([torch.ones_like(row) for row in tokens], batch_first=True)
        half = half_precision(self.device)
        with torch.autocast(self.device.type, dtype=half, enabled=half is not None), self._from_states(windows):
            hidden = self.network(input_ids=padded.to(self.device), attention_mask=mask.to(self.device)).logits
        firsts = np.concatenate([row * padded.shape[1] + window.firsts for row, window in enumerate(windows)])
        features: Tensor = hidden.flatten(0, 1)[torch.from_numpy(firsts)]
        return features.float()

    def _from_states(self, windows: Sequence[Window]) -> AbstractContextManager[None]:
        if not windows[0].depth:
            return nullcontext()
        states = pad_sequence([torch.tensor(window.states) for window in windows], batch_first=True)
        return starting_at(layer_stack(self.network), windows[0].depth, states)

    @torch.no_grad()
    def read(
        self, windows: Sequence[Window], progress: Progress = silent, task: str = "tagging"
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return the features (words, hidden) and logits (words, tags) of all `windows`, without dropout."""
        self.eval()
        rows = word_rows(windows)
        features = np.empty((sum(map(len, rows)), self.head.in_features), np.float32)
        logits = np.empty((len(features), len(self.tags)), np.float32)
        batches = reading_batches(windows)
        for done, batch in enumerate(batches, 1):
            hidden = self([windows[index] for index in batch])
            words = np.concatenate([rows[index] for index in batch])
            features[words], logits[words] = hidden.cpu().numpy(), self.head(hidden).cpu().numpy()
            progress(task, done, len(batches))
        return features, logits

    def find(self, texts: Sequence[str], progress: Progress = silent, task: str = "tagging") -> list[CorpusSpan]:
        """Return the mentions in `texts`, as ingestion finds them with its `torch` runtime."""
        if not (windows := self.cutter().cut(texts)):
            return []
        words = np.concatenate([window.words for window in windows])
        return self.tags.decode(texts, words, self.read(windows, progress, task)[1])

    def save(self, folder: Path) -> None:
        """Write a folder that `AutoModelForTokenClassification` and `AutoTokenizer` load."""
        config = self.network.config
        config.id2label = dict(enumerate(self.tags.names))
        config.label2id = {name: index for index, name in config.id2label.items()}
        setattr(config, STRICT_TYPES, list(self.tags.strict))
        self.network.classifier = self.head
        try:
            with quiet_transformers():
                self.network.save_pretrained(folder)
        finally:
            self.network.classifier = nn.Identity()
        self.tokenizer.save_pretrained(folder)


def half_precision(device: torch.device) -> torch.dtype | None:
    """Return the encoder's number format under mixed precision, or None where it stays in float32."""
    if device.type != "cuda":
        return None
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


def _zero_head(hidden: int, rows: int) -> nn.Linear:
    head = nn.Linear(hidden, rows)
    nn.init.zeros_(head.weight)
    nn.init.zeros_(head.bias)
    return head


def _ordered_head(loaded: nn.Linear, labels: dict[int, str], model: str | Path) -> tuple[nn.Linear, TagSet]:
    given = [labels[row] for row in range(len(labels))]
    names = standard_labels(given) if "O" in map(str.upper, given) else []
    if not names or any(name != "O" and name[:2] not in ("B-", "I-") for name in names):
        raise InputError(f"the model {model} must have BIO labels (O, B-x, I-x), but has {', '.join(given)}")
    tags = TagSet().extended(name[2:] for name in names if name != "O")
    head = _zero_head(loaded.in_features, len(tags))
    kept = [row for row, name in enumerate(names) if name != "O" or given[row].upper() == "O"]  # not such as [PAD]
    rows = [tags.names.index(names[row]) for row in kept]
    with torch.no_grad():
        head.bias.fill_(_NEVER)
        head.weight[rows] = loaded.weight[kept]
        head.bias[rows] = 0.0 if loaded.bias is None else loaded.bias[kept]
    return head, tags
