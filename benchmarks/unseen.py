"""Scores each stream, with no labels, under default networks that were made without it. That is what a user gets.

python -m benchmarks.unseen [STREAM...]
"""

import json
import sys

from threadpoolctl import threadpool_limits

from benchmarks.defaults import SETTINGS, Corpus, all_sources, make_linker
from benchmarks.linking_trials import cut
from benchmarks.streams import STREAMS
from streamer.evaluation.measures import measure
from streamer.evaluation.replay import replay
from streamer.linking.linker import LinkerContext

# These are left out together: the first two share documents, and the last two are the only real records.
_TOGETHER = (("pubmed", "bc5cdr-medic"), ("authors", "products"))


def main(names: list[str]) -> None:
    sources = all_sources()
    for left_out in dict.fromkeys(next((pair for pair in _TOGETHER if name in pair), (name,)) for name in names):
        linker = make_linker({name: source for name, source in sources.items() if name not in left_out})
        for name in left_out:
            corpus = sources[name]
            assert isinstance(corpus, Corpus)
            context = LinkerContext(SETTINGS, linker, corpus.overlay.snapshot.lexicon)
            figures = measure(replay(cut(corpus.documents("test"), SETTINGS.batch_size), corpus.overlay, context))
            print(json.dumps({"stream": name, "accuracy": figures["accuracy"], "ece": figures["ece"]}), flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:] or list(STREAMS))
