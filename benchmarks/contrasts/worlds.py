"""Puts made-up scenes together into short labelled streams, each with a small KB of its own."""

import re
from collections.abc import Callable, Iterator, Mapping
from random import Random

from benchmarks.contrasts import people, things
from benchmarks.contrasts.listings import listings
from benchmarks.contrasts.scenes import Scene, World
from streamer.records import Document, Entity, Mention

_KINDS: Mapping[Callable[[Random], Scene], int] = {
    people.variants: 8,
    people.scripts: 2,
    people.family: 3,
    people.namesakes: 9,
    people.circles: 3,
    people.generations: 1,
    people.births: 2,
    things.firms: 5,
    things.renamings: 1,
    things.series: 3,
    things.terms: 2,
    things.negations: 2,
    things.places: 3,
    things.homonyms: 2,
}
# Where the KB has the very name, and only the text tells whether it is meant.
_LISTED_KINDS: Mapping[Callable[[Random], Scene], int] = {people.trades: 3, things.offshoots: 2, things.places: 2}
_MARKED = re.compile(r"\[(.*?)\|(\d)\]")
# So that no decision comes to depend on how a type is spelt.
_RESPELT = {
    "PER": "Suspect",
    "ORG": "Vendor",
    "LOC": "Destination",
    "MISC": "Item",
    "Disease": "DX",
    "Chemical": "Gene",
}


def worlds(count: int, seed: int) -> Iterator[World]:
    """Make `count` worlds of all kinds, then fewer about names that the KB lists, and some tiny catalogues."""
    draw = Random(seed)
    yield from (_world(_KINDS, f"{seed}.{number}", draw) for number in range(count))
    yield from (_world(_LISTED_KINDS, f"{seed}.listed{number}", draw) for number in range(count // 12))
    yield from (listings(draw.randint(1, 3), draw, f"{seed}.shop{number}") for number in range(count // 20))


def _world(kinds: Mapping[Callable[[Random], Scene], int], label: str, draw: Random) -> World:
    world = World()
    typing = draw.choice(["none", "none", "usual", "usual", "usual", "respelt"])
    bare = draw.random() < 0.2  # a list of titles
    for place, kind in enumerate(draw.choices(list(kinds), list(kinds.values()), k=draw.randint(1, 4))):
        _add(world, kind(draw), f"{label}.{place}", typing, bare, draw)
    return world


def _add(world: World, scene: Scene, label: str, typing: str, bare: bool, draw: Random) -> None:
    # Where only a description, a field or a type could tell two of one name apart, they have to be there.
    has_namesakes = any(f"[{scene.title}|1]" in line for line in scene.lines)
    if scene.types and typing == "none":
        return
    bare = bare and not (has_namesakes or scene.needs_rivals)
    in_kb = scene.needs_rivals or draw.random() < 0.6
    known = {0: (scene.title, scene.description)} if in_kb else {}
    if in_kb and (scene.needs_rivals or draw.random() < 0.25):
        known |= scene.rivals
    for identity, (title, description) in known.items():
        extra = scene.rival_extra if identity else scene.extra
        details = {"description": description, "type": scene.type, "extra": extra}
        aliases = () if identity else tuple(scene.aliases)
        world.entities.append(Entity(id=f"{label}/{identity}", title=title, aliases=aliases, **{} if bare else details))
    lines = [*([] if in_kb else [scene.opening]), *draw.sample(scene.lines, len(scene.lines))]
    if not has_namesakes and draw.random() < 0.15:
        lines = [" ".join(lines)]
    for marked in filter(None, "\f".join(lines).split("\f")):
        world.documents.append(_document(f"{label}.{len(world.documents)}", marked, scene, label, typing))


def _document(doc_id: str, marked: str, scene: Scene, label: str, typing: str) -> Document:
    text, *rest = _MARKED.split(marked)
    mentions = []
    for name, identity, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        kind = scene.types.get(int(identity), scene.type)
        shown = {"usual": kind, "respelt": kind if scene.types else _RESPELT[kind]}.get(typing)
        mentions.append(
            Mention(start=len(text), end=len(text) + len(name), type=shown, entity_id=f"{label}/{identity}")
        )
        text += name + after
    return Document(id=doc_id, text=text, mentions=tuple(mentions))
