"""Texts as the encoder reads them: windows of tokens, with one tag for each word."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from streamer.learning.tags import OUTSIDE, UNLABELLED, TagSet
from streamer.records import Document
from streamer.words import stands_alone

if TYPE_CHECKING:
    from tokenizers import Tokenizer

WINDOW_TOKENS = 256


@dataclass(frozen=True, slots=True)
class Window:
    """One input of the encoder. A word is read at its first token."""

    tokens: NDArray[np.int64]  # (tokens,), with the special ones
    firsts: NDArray[np.int64]  # (words,), positions in `tokens`
    words: NDArray[np.int64]  # (words, 3): document, start, end


@dataclass(slots=True)
class _Word:
    document: int
    start: int
    end: int
    tokens: list[int]
    first: int  # the token at which the word is read
    ends_sentence: bool = False


class WindowCutter:
    """Cuts texts into windows of at most `size` tokens, between sentences where it can.

    As in ingestion, a word is what the tokenizer calls one, apart from any punctuation that it leaves
    attached. With `spaced` it is what lies between spaces, as in a CoNLL file.
    """

    def __init__(self, tokenizer: "Tokenizer", *, size: int = WINDOW_TOKENS, spaced: bool = False) -> None:
        self._tokenizer = tokenizer
        self._spaced = spaced
        probe = tokenizer.encode("a")
        content = [at for at, word in enumerate(probe.word_ids) if word is not None]
        self._opening: list[int] = probe.ids[: content[0]]
        self._closing: list[int] = probe.ids[content[-1] + 1 :]
        self._room = size - len(self._opening) - len(self._closing)

    def cut(self, texts: Sequence[str]) -> list[Window]:
        """Every word in exactly one window, in order. No window holds two texts."""
        return [self._window(piece) for piece in self._pieces(texts)]

    def cut_and_join(self, texts: Sequence[str], rng: random.Random) -> list[Window]:
        """As `cut`, but runs of short texts share windows, of mixed lengths.

        A tagger that has only seen single sentences does badly on the long windows of whole documents.
        """
        windows: list[Window] = []
        joined: list[_Word] = []
        limit = 0
        for piece in self._pieces(texts):
            if _length(joined) + _length(piece) > limit:
                if joined:
                    windows.append(self._window(joined))
                joined, limit = [], rng.choice([0, 0, 0, self._room // 4, self._room // 2, self._room])
            joined += piece
        return [*windows, self._window(joined)] if joined else windows

    def _pieces(self, texts: Sequence[str]) -> Iterator[list[_Word]]:
        for document, text in enumerate(texts):
            piece: list[_Word] = []
            length = 0
            for word in self._words(document, text):
                while length + len(word.tokens) > self._room:
                    stops = [at + 1 for at, earlier in enumerate(piece) if earlier.ends_sentence]
                    stop = stops[-1] if stops else len(piece)
                    yield piece[:stop]
                    piece = piece[stop:]
                    length = _length(piece)
                piece.append(word)
                length += len(word.tokens)
            if piece:
                yield piece

    def _words(self, document: int, text: str) -> list[_Word]:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        words: list[_Word] = []
        previous, blank = None, []
        for token, number, (start, end) in zip(encoding.ids, encoding.word_ids, encoding.offsets, strict=True):
            # SentencePiece counts the space before a word as part of it, or as a token of its own.
            start = end - len(text[start:end].lstrip())
            if start == end:
                blank = [token]
                continue
            attached = number == previous and not any(map(stands_alone, text[start - 1 : start + 1]))
            if words and (attached or start < words[-1].end or (self._spaced and start == words[-1].end)):
                words[-1].end = end
                if len(words[-1].tokens) < self._room:
                    words[-1].tokens.append(token)
            else:
                words.append(_Word(document, start, end, [*blank, token], first=len(blank)))
            previous, blank = number, []
        for word in words:
            word.ends_sentence = text[word.end - 1 : word.end + 1].rstrip() in (".", "!", "?")
        return words

    def _window(self, words: Sequence[_Word]) -> Window:
        tokens = [*self._opening, *(token for word in words for token in word.tokens), *self._closing]
        firsts = np.cumsum([len(self._opening), *(len(word.tokens) for word in words[:-1])])
        firsts += [word.first for word in words]
        places = [(word.document, word.start, word.end) for word in words]
        return Window(np.array(tokens, np.int64), firsts.astype(np.int64), np.array(places, np.int64))


def _length(words: Sequence[_Word]) -> int:
    return sum(len(word.tokens) for word in words)


def tag_words(
    windows: Sequence[Window], documents: Sequence[Document], tags: TagSet, types: Collection[str]
) -> NDArray[np.int64]:
    """The tag of every word of `windows`, in order. Mentions of other types than `types` count as O.

    A mention takes every word that it touches. Of two that overlap, the longer wins, then the earlier.
    The words of a mention without a type, and of a document without `mentions`, are UNLABELLED.
    """
    words = np.concatenate([window.words for window in windows])
    result = np.full(len(words), OUTSIDE, np.int64)
    rows_of: dict[int, list[int]] = defaultdict(list)
    for row, document in enumerate(words[:, 0].tolist()):
        rows_of[document].append(row)
    for document, listed in rows_of.items():
        rows, mentions = np.array(listed), documents[document].mentions
        if mentions is None:
            result[rows] = UNLABELLED
            continue
        starts, ends = words[rows, 1], words[rows, 2]
        for mention in sorted(mentions, key=lambda m: (m.type is None, m.start - m.end, m.start)):
            touched = rows[(ends > mention.start) & (starts < mention.end)]
            if mention.type is None:
                result[touched[result[touched] == OUTSIDE]] = UNLABELLED
            elif mention.type in types and len(touched) and not result[touched].any():
                result[touched] = tags.begin(mention.type) + 1
                result[touched[0]] = tags.begin(mention.type)
    return result


def word_rows(windows: Sequence[Window]) -> list[NDArray[np.int64]]:
    """For each window, its rows in an array that has one row for every word of `windows`."""
    stops = np.cumsum([len(window.firsts) for window in windows])
    return [np.arange(stop - len(w.firsts), stop) for w, stop in zip(windows, stops, strict=True)]


def batch_by_length(
    windows: Sequence[Window], *, max_windows: int, max_tokens: int, rng: random.Random | None = None
) -> list[list[int]]:
    """Indices of windows of like length, so that little is padding. `rng` varies the mates and the order."""
    keys = [len(window.tokens) * (rng.uniform(0.9, 1.1) if rng else 1) for window in windows]
    batches: list[list[int]] = []
    longest = 0
    for index in sorted(range(len(windows)), key=keys.__getitem__):
        length = len(windows[index].tokens)
        longest = max(longest, length)
        if not batches or len(batches[-1]) == max_windows or (len(batches[-1]) + 1) * longest > max_tokens:
            batches.append([])
            longest = length
        batches[-1].append(index)
    if rng:
        rng.shuffle(batches)
    return batches
