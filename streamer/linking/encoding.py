"""Turns the mentions of documents into chains with vectors."""

import os
import re
from collections.abc import Sequence

from streamer.linking.chains import Chain, Evidence
from streamer.linking.coreference import Group, apart, corefer
from streamer.models.embedder import Embedder
from streamer.models.tagger import Span
from streamer.records import Document
from streamer.settings import Settings
from streamer.vectors import Vectors

_PASSAGE = int(
    os.environ.get("PASSAGE", 1500)
)  # characters; the chains that begin in one passage share the vector of its opening
_NEARBY = 100
_DEFINITION = re.compile(r"(?:,| is| was) (an? [^,.;:()\n]{3,80})")
_KINDS = {"per": "person", "loc": "place", "gpe": "place", "org": "organization"}


def encode_chains(
    documents: Sequence[Document], spans: Sequence[Sequence[Span]], embedder: Embedder, settings: Settings
) -> list[tuple[Chain, ...]]:
    """The chains of each document. Every vector depends on its own text alone."""
    group = corefer if settings.coreference else apart
    drafts = [
        [(document, tuple(found[at] for at in each.members), each) for each in group(document.text, found)]
        for document, found in zip(documents, spans, strict=True)
    ]
    flat = [draft for of_document in drafts for draft in of_document]
    names = [_wording(document.text, own[0], each, settings.window) for document, own, each in flat]
    passages = [_passage(document.text, own[0]) for document, own, _ in flat]
    definitions = [_definition(document.text, own) for document, own, _ in flat]
    kinds = [_KINDS.get(kind, kind) for kind in ((each.type or "").casefold() for _, _, each in flat)]

    short_texts = list(dict.fromkeys([*names, *filter(None, kinds)]))
    long_texts = list(dict.fromkeys([*passages, *filter(None, definitions)]))
    vectors: dict[str, Vectors] = dict(zip(short_texts, embedder.embed_names(short_texts), strict=True))
    vectors.update(zip(long_texts, embedder.embed(long_texts), strict=True))

    chains = (
        Chain(
            Evidence(document.id, each.name, each.short, each.type, vectors[name], vectors[passage]),
            own,
            " ".join(_sides(document.text, own[0], _NEARBY)),
            vectors[kind] if kind else None,
            vectors[definition] if definition else None,
        )
        for (document, own, each), name, passage, definition, kind in zip(
            flat, names, passages, definitions, kinds, strict=True
        )
    )
    return [tuple(next(chains) for _ in of_document) for of_document in drafts]


def _sides(text: str, span: Span, width: int) -> tuple[str, str]:
    return text[max(0, span.start - width) : span.start], text[span.end : span.end + width]


def _wording(text: str, span: Span, group: Group, window: int) -> str:
    """The name, then the name among its neighbours: an encoder that was not tuned needs it up front."""
    if not window:
        return group.name
    left, right = (side.split() for side in _sides(text, span, 20 * window))
    return " ".join([f"{group.name}:", *left[-window:], text[span.start : span.end], *right[:window]])


def _passage(text: str, span: Span) -> str:
    start = span.start - span.start % _PASSAGE
    passage = text[start : start + _PASSAGE]
    return passage.partition(" ")[2] or passage if start else passage


def _definition(text: str, spans: Sequence[Span]) -> str:
    return next((match[1] for span in spans if (match := _DEFINITION.match(text, span.end))), "")
