"""The indexed ways to a filtered answer give what the plain queries give, in steps that do not follow the stream."""

import random
from dataclasses import replace
from datetime import date, timedelta
from itertools import islice, product

import pytest

from streamer.answers import filters, graph, narrowing
from streamer.answers import trending as trending_module
from streamer.answers.filters import MENTIONS, Filter, on_mentions
from streamer.answers.hits import hits
from streamer.answers.trending import trending
from streamer.store.database import Database
from streamer.store.migrations import create_schema
from streamer.store.tallies import count_mentions

CONFIDENCES = (0.3, 0.5, 0.69, 0.7, 0.9, 1.0)
KINDS = ({}, {"types": "org"}, {"types": "PER,LOC"}, {"types": "SHIP"}, {"source": "kb"}, {"source": "new"})
PERIODS = (
    {},
    {"from_date": "2026-01-01"},
    {"from_date": "2026-01-04", "to_date": "2026-01-18"},
    {"from_date": "2026-01-17"},
    {"from_date": "2026-01-05", "to_date": "2026-01-05"},
    {"to_date": "2026-01-10"},
    {"from_date": "2027"},
)


def add_document(database, day, named):
    """Store a document of a day from 1 January 2026, or None, with a mention for each entity and confidence."""
    time = None if day is None else str(date(2026, 1, 1) + timedelta(day))
    number = database.value("UPDATE totals SET documents = documents + 1 RETURNING documents")
    key = database.insert("documents", id=f"d{number}", digest="", batch=1, seq=0, time=time, extra="{}", text="x" * 9)
    first = database.next_id("mentions")
    for start, (entity_id, confidence) in enumerate(named):
        fixed = {"chain": 0, "text": "x", "key": "x", "type": "LOC", "batch": 1}
        database.insert(
            "mentions", document=key, start=start, end=start + 1, entity=entity_id, confidence=confidence, **fixed
        )
        if start in (1, len(named) - 1):  # in two steps, as when a person marks a mention later
            count_mentions(database, first)
            first = database.next_id("mentions")


@pytest.fixture
def database():
    """An empty database, with an untyped KB entity, two people and 38 companies."""
    with Database.connect(":memory:", write=True) as made:
        create_schema(made)
        made.execute("PRAGMA foreign_keys = OFF")
        made.insert("entities", id="oslo", source="kb", status="confirmed")
        for number in range(40):
            kind = "PER" if number in (2, 9) else "ORG"
            made.insert("entities", id=f"new:{number}", source="new", status="confirmed", type=kind)
        yield made


@pytest.fixture
def mixed(database):
    """Documents out of order and some undated, whose mentions were then moved, doubted, rejected and deleted."""
    draw = random.Random(0)

    def mention(day):
        number = min(int(draw.paretovariate(0.5)) - 1, 20 + (day or 0))
        return draw.choice(["oslo", *[f"new:{number}"] * 4]), draw.choice(CONFIDENCES)

    for day in draw.choices([None, *range(20)], k=80):
        add_document(database, day, [mention(day) for _ in range(6)])
    for change in (
        "UPDATE mentions SET entity = 'new:3' WHERE entity = 'new:1' OR id % 31 = 0",
        "UPDATE mentions SET confidence = round(1.2 - confidence, 2) WHERE id % 5 = 0",
        "UPDATE mentions SET entity = 'new:2', confidence = 1 WHERE id % 23 = 0",
        "UPDATE mentions SET entity = NULL WHERE id % 13 = 0",
        "DELETE FROM mentions WHERE id % 17 = 0",
    ):
        database.execute(change)
    return database


@pytest.mark.parametrize("confidence", [None, 0.5, 0.7, 0.9])
def test_trends_from_the_tallies_are_those_counted_from_every_mention(mixed, monkeypatch, confidence):
    monkeypatch.setattr(trending_module, "_AT_ONCE", 1)
    found = 0
    for kind, period in product(KINDS, PERIODS):
        wanted = Filter.of(min_confidence=confidence, **kind, **period)
        plain = trending(mixed, replace(wanted, min_confidence=(confidence or 0.1) - 1e-9)).entities  # has no tally
        for limit in (None, 1, 3, 10):
            assert trending(mixed, wanted, limit, quick=True).entities == plain[:limit], wanted
        found += len(plain)
    assert found > 100
    assert not mixed.rows("SELECT * FROM confident_days WHERE mentions < 1 OR documents < 1")
    assert not mixed.rows("SELECT * FROM confident_totals WHERE documents < 1")


@pytest.mark.parametrize("few", [0, 1000])
def test_narrowed_hits_and_graphs_are_those_of_the_plain_query(mixed, monkeypatch, few):
    def plain(database, wanted, columns, further, *, newest_first):
        where, order = on_mentions(database, wanted) & further, "DESC" if newest_first else "ASC"
        query = f"SELECT {columns} FROM {MENTIONS} WHERE {where.sql} ORDER BY m.document {order}"
        return database.execute(query, where.values)

    def answers(wanted):
        newest = list(islice(hits(mixed, wanted, lambda _: None, newest_first=True), 5))
        older = hits(mixed, wanted, lambda _: None, newest_first=True, after=newest[-1].cursor if newest else None)
        edges = graph.edges(mixed, wanted, latest=9)
        return newest, list(islice(older, 5)), list(hits(mixed, wanted, lambda _: None)), list(edges)

    monkeypatch.setattr(narrowing, "FEW", few)
    monkeypatch.setattr(filters, "RARE", few)
    monkeypatch.setattr(narrowing, "SHORT", 0)
    monkeypatch.setattr(narrowing, "SCATTERED", 100)
    cases = [
        Filter.of(min_confidence=confidence, **kind, **period)
        for kind, period, confidence in product(KINDS, PERIODS, (None, 0.7))
    ]
    narrowed = list(map(answers, cases))
    monkeypatch.setattr("streamer.answers.hits.mentions_in_order", plain)
    monkeypatch.setattr("streamer.answers.graph.mentions_in_order", plain)
    monkeypatch.setattr(narrowing, "FEW", 0)
    monkeypatch.setattr(filters, "RARE", 0)
    assert narrowed == list(map(answers, cases))
    assert sum(all(parts) for parts in narrowed) > 20


@pytest.mark.parametrize(
    "answer",
    [
        lambda database: trending(database, Filter.of(from_date="2026-01-02", min_confidence=0.9)).entities,
        lambda database: hits(database, Filter.of(types="PER"), lambda _: None, newest_first=True),
        lambda database: hits(database, Filter.of(types="PER", from_date="2026"), lambda _: None, newest_first=True),
        lambda database: graph.edges(database, Filter.of(types="PER"), latest=5),
        lambda database: trending(database, Filter.of(from_date="2026-01-02", min_confidence=1)).entities,
        lambda database: hits(database, Filter(min_confidence=1), lambda _: None, newest_first=True),
        lambda database: graph.edges(database, Filter(min_confidence=1), latest=5),
    ],
    ids=[
        "sure trends",
        "rare hits",
        "rare dated hits",
        "rare graph",
        "certain trends",
        "certain hits",
        "certain graph",
    ],
)
def test_a_filtered_answer_takes_no_more_steps_after_other_documents(database, monkeypatch, answer):
    def steps_after(count):
        for _ in range(count):
            add_document(database, 0, [("new:0", 0.95)])
        counted = []
        database.connection.set_progress_handler(lambda: counted.append(1), 1)
        assert list(answer(database))
        database.connection.set_progress_handler(None, 1)
        return len(counted)

    monkeypatch.setattr(narrowing, "SHORT", 0)
    add_document(database, 1, [("new:2", 1.0), ("new:9", 1.0), ("new:0", 1.0)])
    steps_after(5)  # SQLite prepares some things only once
    assert steps_after(1) == steps_after(50)


def test_the_strongest_trends_of_a_whole_stream_are_found_without_the_rare_entities(database, monkeypatch):
    def tallied(database, entity_ids, *rest):
        read.extend(listed := list(entity_ids))
        return real(database, listed, *rest)

    read, real = [], trending_module._tallied
    monkeypatch.setattr(trending_module, "_tallied", tallied)
    monkeypatch.setattr(trending_module, "_AT_ONCE", 1)
    for number in range(40):
        add_document(database, number, [("oslo", 1.0), (f"new:{number}", 1.0)])
    (trend,) = trending(database, Filter.of(from_date="2026"), 1).entities
    assert (trend.entity_id, trend.documents, read) == ("oslo", 40, ["oslo"])
