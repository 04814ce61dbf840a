"""The link, NIL and cluster stages in a row."""

from streamer.linking.chains import CandidateBatch, Decision
from streamer.linking.cluster import cluster
from streamer.linking.link import link
from streamer.linking.linker import LinkerContext
from streamer.linking.nil import predict_nil
from streamer.progress import Stopwatch


def decide(batch: CandidateBatch, context: LinkerContext, stopwatch: Stopwatch | None = None) -> list[Decision]:
    """Decide each chain of the batch in turn."""
    timed = stopwatch or Stopwatch()
    with timed("link"):
        rankings = link(batch, context)
    with timed("nil"):
        decisions = predict_nil(batch, rankings, context)
    with timed("cluster"):
        return cluster(batch, decisions, context)
