"""Sets a stored entity, or a part of one, against the entities of both KBs that it may belong to."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from streamer.linking.evidence import Exemplars
from streamer.linking.features.weighing import Contest, Option
from streamer.linking.identity import affinities, has_name
from streamer.linking.linker import LinkerContext
from streamer.linking.overlay import Overlay
from streamer.linking.profiles import Frequencies, Profile
from streamer.linking.weigh import Weighed, is_worth_weighing, weigh
from streamer.newkb.candidates import Namesakes
from streamer.newkb.index import NewKbIndex
from streamer.newkb.profiles import Profiles, is_person
from streamer.records import is_new
from streamer.store.database import AMONG, Database, as_list

_VOTERS = 8  # the latest chains, whose priors for background entities are averaged
_TIE = 0.4  # the least weight of a shared name that holds two chains together
_OF_LAST_BATCH = f"SELECT chain FROM mentions WHERE chain {AMONG} AND +batch = (SELECT max(number) FROM batches)"
_RIVALS = 5  # new namesakes that an entity is weighed against
_FOLLOWERS = 3  # new namesakes that are looked at again when an entity gains evidence


class _Subject(NamedTuple):
    """What is weighed: the entity `owner`, or a part of it, in which case `rest` is the profile of the remainder."""

    profile: Profile
    exemplars: Exemplars
    chains: Sequence[int]
    owner: str
    near: Sequence[str]
    rest: Profile | None = None

    def rest_if(self, entity_id: str) -> Profile | None:
        return self.rest if entity_id == self.owner else None


class Contests:
    """Weighs stored entities as they are now. Make another after any of them has changed."""

    def __init__(
        self,
        database: Database,
        index: NewKbIndex,
        profiles: Profiles,
        frequencies: Frequencies,
        overlay: Overlay,
        context: LinkerContext,
    ) -> None:
        self._db = database
        self._index = index
        self._profiles = profiles
        self._overlay = overlay
        self._context = context
        self._frequencies = frequencies
        self._namesakes = Namesakes(index, profiles, self._frequencies)

    def followers(self, entity_id: str) -> list[str]:
        """Return the new entities that bear a name of this one, and share most with it."""
        keys = self._db.column("SELECT DISTINCT key FROM spellings WHERE entity = ? LIMIT 12", entity_id)
        keys = [key for key in keys if self._index.count_called(key) > is_new(entity_id)]
        entry = None if is_new(entity_id) or not keys else self._overlay.find(entity_id)
        if not keys or not (entry or entity_id in self._index):
            return []
        profile = self._profiles.of(entity_id, entry)
        return [other for key in keys for other in self._namesakes.likely(profile, key, _FOLLOWERS, largest=0)]

    def of_entities(self, entity_ids: Sequence[str], renamed: Collection[str]) -> list[list[Weighed]]:
        """Weigh new entities against their namesakes and near misses, and the `renamed` against all neighbours too."""
        index = self._index
        searched = [(own, chain) for own in entity_ids if own in renamed for chain in index.exemplars(own)]
        near: defaultdict[str, list[str]] = defaultdict(list)
        for (own, _), found in zip(searched, index.neighbours([chain for _, chain in searched]), strict=True):
            near[own] += found
        subjects = [
            _Subject(self._namesakes.profile(own), index.exemplars(own), self._profiles.history(own), own, near[own])
            for own in entity_ids
        ]
        return self._weigh(subjects)

    def of_parts(self, entity_id: str) -> list[tuple[list[int], float]]:
        """Return some parts of a person who has namesakes, each with the probability that it belongs."""
        if not is_person(self._db, entity_id):
            return []
        history, entry = self._profiles.history(entity_id), None if is_new(entity_id) else self._overlay.find(entity_id)
        if len(history) < 2 or not (entry or is_new(entity_id)):
            return []
        if self._index.count_called(self._profiles.evidence(history[0]).key.name) + bool(entry) < 2:
            return []
        documents = self._db.value("SELECT documents FROM entities WHERE id = ?", entity_id)
        parts = sorted(self._parts(history), key=len, reverse=True)[0 if entry else 1 :]
        # The largest hold most errors, and the latest were decided without their batch. The rest take turns.
        turn, latest = documents % max(1, len(parts)), set(self._db.column(_OF_LAST_BATCH, as_list(history)))
        parts = [part for place, part in enumerate(parts) if place in (0, 1, turn, turn + 1) or part[0] in latest]
        subjects = []
        for part in parts:
            profile = self._profiles.made_of(part)
            rest = self._profiles.made_of([c for c in history if c not in part], entry, documents - profile.documents)
            subjects.append(_Subject(profile, (self._profiles.evidence(part[0]),), part, entity_id, (), rest))
        weighed = zip(parts, self._weigh(subjects), strict=True)
        return [(part, found.probability) for part, own in weighed for found in own if found.option.id == entity_id]

    def _parts(self, history: Sequence[int]) -> list[list[int]]:
        """Group chains that a rare name ties together, directly or through others."""
        parts, holders = DisjointSet(history), dict[str, int]()
        for chain in history:
            names = self._profiles.evidence(chain).clues.names
            for name, weight in zip(names, self._frequencies.weights(names), strict=True):
                if weight >= _TIE:
                    parts.merge(chain, holders.setdefault(name, chain))
        return sorted(sorted(part, reverse=True) for part in parts.subsets())

    def _weigh(self, subjects: Sequence[_Subject]) -> list[list[Weighed]]:
        exemplars = self._index.exemplars
        others = [self._new_candidates(subject) for subject in subjects]
        pairs = [
            (subject.exemplars, exemplars(other))
            for subject, own in zip(subjects, others, strict=True)
            for other in own
        ]
        priors = iter(affinities(pairs, self._context))
        contests = []
        for subject, own in zip(subjects, others, strict=True):
            chain = subject.exemplars[0]
            in_kb = self._kb_options(subject)
            options = in_kb + [
                Option(
                    other,
                    subject.rest_if(other) or self._namesakes.profile(other),
                    next(priors),
                    has_name(exemplars(other), chain),
                )
                for other in own
            ]
            bearers = self._index.count_called(chain.key.name) + sum(option.same_name for option in in_kb)
            likely = [option for option in options if is_worth_weighing(option.same_name, option.prior)]
            contests.append(Contest(subject.profile, likely, bearers))
        return weigh(contests, self._frequencies, self._context)

    def _new_candidates(self, subject: _Subject) -> list[str]:
        found = [*self._namesakes.likely(subject.profile, subject.exemplars[0].key.name, _RIVALS), *subject.near]
        others = [other for other in dict.fromkeys(found) if other != subject.owner]
        return [subject.owner, *others] if subject.rest and is_new(subject.owner) else others

    def _kb_options(self, subject: _Subject) -> list[Option]:
        """Make options of the background entities that the names of the subject's chains suggested."""
        if self._context.settings.decision == "logistic":
            return []
        voters = self._db.column(
            f"SELECT reasons FROM chains WHERE id {AMONG} ORDER BY id", as_list(subject.chains[:_VOTERS])
        )
        priors: defaultdict[str, float] = defaultdict(float)
        for stored in map(json.loads, voters):
            for entity_id, prior in dict(stored.get("priors", stored["kb"])).items():
                priors[entity_id] += prior / len(voters)
        key, options = subject.exemplars[0].key.name, []
        for entity_id, prior in sorted(priors.items()):
            if (entry := self._overlay.find(entity_id)) and entry.entity.id == entity_id:
                same_name = key in (entry.bare.key, *(name.key for name in entry.names))
                if is_worth_weighing(same_name, prior):
                    profile = subject.rest_if(entity_id) or self._profiles.of(entity_id, entry)
                    options.append(Option(entity_id, profile, round(prior, 5), same_name))
        return options
