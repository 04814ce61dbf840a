"""Turns the mentions of documents into chains with vectors."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamer.kb.snapshot import Snapshot
from streamer.linking.chains import Chain, Evidence
from streamer.linking.coreference import Group, apart, corefer
from streamer.models.embedder import Embedder
from streamer.models.tagger import Span
from streamer.names import kind_of, name_of
from streamer.records import Document
from streamer.settings import Settings
from streamer.vectors import Vectors, quantise

_PASSAGE = 1500  # characters; the chains that begin in one passage share the vector of its opening
_NEARBY = 100
_COMPANY = 6  # chains on each side
_DEFINITION = re.compile(r", (an? [^,.;:()\n]{3,80})")


@dataclass(frozen=True, slots=True)
class _Draft:
    """A chain's texts, before they are encoded."""

    group: Group
    spans: tuple[Span, ...]
    wording: str
    kind: str
    passage: str
    definition: str

    @classmethod
    def of(cls, document: Document, found: Sequence[Span], group: Group, window: int) -> "_Draft":
        text, spans = document.text, tuple(found[at] for at in group.members)
        wording = _wording(text, spans[0], group, window)
        return cls(group, spans, wording, kind_of(group.type), _passage(text, spans[0]), _definition(text, spans))


def encode_chains(
    documents: Sequence[Document],
    spans: Sequence[Sequence[Span]],
    embedder: Embedder,
    settings: Settings,
    snapshot: Snapshot,
) -> list[tuple[Chain, ...]]:
    """The chains of each document. Every vector depends on its own text alone."""
    group = corefer if settings.coreference else apart
    drafts = [
        [_Draft.of(document, found, _as_known(each, snapshot), settings.window) for each in group(document.text, found)]
        for document, found in zip(documents, spans, strict=True)
    ]
    flat = [draft for own in drafts for draft in own]
    short = list(dict.fromkeys(text for draft in flat for text in (draft.wording, draft.kind)))
    long = list(dict.fromkeys(text for draft in flat for text in (draft.passage, draft.definition) if text))
    vectors: dict[str, Vectors] = dict(zip(short, embedder.embed_names(short), strict=True))
    vectors.update(zip(long, embedder.embed(long), strict=True))
    return [_chains(document, own, vectors) for document, own in zip(documents, drafts, strict=True)]


def _as_known(group: Group, snapshot: Snapshot) -> Group:
    """Of a name and its synonym or code, search by the one that the KB has. An acronym is too ambiguous for that."""
    short = name_of(group.short)
    telling = len(short.key) >= 5 and not (short.is_acronym and short.text.isalpha())
    if telling and snapshot.knows(short) and not snapshot.knows(name_of(group.name)):
        return replace(group, name=group.short, short=group.name)
    return group


def _chains(document: Document, drafts: Sequence[_Draft], vectors: Mapping[str, Vectors]) -> tuple[Chain, ...]:
    names = np.array([vectors[draft.wording] for draft in drafts], dtype=np.float32)
    chains = []
    for at, draft in enumerate(drafts):
        group, around = draft.group, names[max(0, at - _COMPANY) : at + _COMPANY + 1]
        chains.append(
            Chain(
                Evidence(
                    document.id, group.name, group.short, group.type, vectors[draft.wording], vectors[draft.passage]
                ),
                draft.spans,
                surroundings=" ".join(_sides(document.text, draft.spans[0], _NEARBY)),
                kind=vectors[draft.kind] if draft.kind else None,
                definition=vectors[draft.definition] if draft.definition else None,
                company=quantise(around.sum(axis=0) - names[at]) if len(around) > 1 else None,
            )
        )
    return tuple(chains)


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
    """What the text says that a proper name is, as in 'Mercury, a bakery'. Other words have no namesakes."""
    if not all(text[span.start].isupper() and text[span.start : span.end].replace(" ", "").isalpha() for span in spans):
        return ""
    return next((match[1] for span in spans if (match := _DEFINITION.match(text, span.end))), "")
