"""The three stateless stages in a row, for callers that need no engine."""

from streamer.linking.chains import Decision, Offer
from streamer.linking.cluster import cluster
from streamer.linking.link import link
from streamer.linking.linker import Rules
from streamer.linking.nil import predict_nil


def decide(offer: Offer, rules: Rules) -> list[Decision]:
    return cluster(offer, predict_nil(offer, link(offer, rules), rules), rules)
