"""The most that a background candidate's chance may be, in two cases that corpora have too few of to learn from."""

from collections.abc import Sequence

import numpy as np

from streamer.linking.linker import Doubles
from streamer.linking.ranking import RANK
from streamer.names import kind_of
from streamer.vectors import Floats

_UNRELATED = 0.12  # the cosine of a definition and a description
_CONTRADICTED = 0.02
_NAMED = ("person", "place", "organization")
_MISSPELT = 0.8  # similarity by edits
_TRANSLATED = 0.9  # the cosine of two names
_FEW_GRAMS = 0.3
_STRANGER = 0.15


def ceilings(features: Floats, types: Sequence[str | None]) -> Doubles:
    """For each row of RANK features, with the type of its chain."""
    column = dict(zip(RANK, features.T, strict=True))
    # In "Mercury, a bakery" the text says outright that it means another.
    contradicted = column["definition_cosine"] < _UNRELATED
    # In a small KB the entity nearest to Sweden is Norway, by a wide lead. Common nouns have synonyms; names do not.
    untyped = (column["typed"] == 0) & (column["grams"] < _FEW_GRAMS)
    proper = (column["capitalised"] == 1) & (untyped | np.array([kind_of(each) in _NAMED for each in types], bool))
    signs = [column[name] > 0 for name in ("same_key", "is_bare_title", "initials", "short_is_name", "learnt_count")]
    signs += [column["unexplained_by_all_names"] < 1, column["edit"] >= _MISSPELT, column["name_cosine"] >= _TRANSLATED]
    stranger = proper & ~np.any(signs, axis=0)
    return np.where(contradicted, _CONTRADICTED, np.where(stranger, _STRANGER, 1))
