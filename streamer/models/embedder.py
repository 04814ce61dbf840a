"""The bi-encoder: one vector for a name, a passage or a description."""

from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache

from streamer.models.network import Model
from streamer.vectors import Vectors, quantise

MAX_TOKENS = 64
_NAMES_KEPT = 20_000
_CHARACTERS_A_TOKEN = 16  # generous; it only spares the tokenizer text that would be cut off anyway


class Embedder:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._names: LRUCache[str, Vectors] = LRUCache(_NAMES_KEPT)

    def embed(self, texts: Sequence[str], *, together: bool = False) -> Vectors:
        """(len(texts), dimension), from the first MAX_TOKENS of each. See `Model.run` for `together`."""
        if not texts:
            return np.zeros((0, self.model.card.dimension), dtype=np.int8)
        tokens = min(MAX_TOKENS, self.model.room)
        encode = self.model.tokenizer.encode
        ids = [encode(text[: tokens * _CHARACTERS_A_TOKEN], add_special_tokens=False).ids for text in texts]
        return quantise(np.stack(self.model.run([row[:tokens] for row in ids], together=together)))

    def embed_names(self, names: Sequence[str]) -> Vectors:
        """As `embed`, remembering recent names: a stream repeats them."""
        known = {name: self._names[name] for name in names if name in self._names}
        missing = [name for name in dict.fromkeys(names) if name not in known]
        fresh = {name: vector.copy() for name, vector in zip(missing, self.embed(missing), strict=True)}
        self._names.update(fresh)
        known |= fresh
        return np.stack([known[name] for name in names]) if names else self.embed([])
