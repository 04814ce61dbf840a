"""A made-up catalogue, and shops' listings that word its products in their own ways."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.contrasts.scenes import World, made_up
from streamer.records import Document, Entity, Mention

_LETTERS = "ABCDEFGHKLMNPRSTVWXZ"
_COLOURS = {"black": "BK", "white": "W", "silver": "S", "red": "RD", "blue": "BLU", "green": "GN", "grey": "GY"}
_GRADES = ["Pro", "Plus", "Max", "Mini", "Classic", "Sport", "Ultra", "Lite"]
_PUFFS = ["New", "Genuine", "Premium", "Professional", "Compact", "Heavy Duty", "Free Delivery", "Boxed", "Retail"]
_ACCESSORIES = ["cover", "wall bracket", "spare parts kit", "travel bag", "power adapter", "stand"]
_BRANDS = 30
_IN_KB = 0.7


class _Goods(NamedTuple):
    """A kind of product. A line of goods.txt has its three fields; those after the empty line have no model numbers."""

    nouns: list[str]
    sizes: list[str]
    traits: list[str]


_NUMBERED, _UNNUMBERED = (
    [_Goods(*(side.split("; ") for side in line.split(" | "))) for line in table.strip().splitlines()]
    for table in Path(__file__).with_name("goods.txt").read_text().split("\n\n")
)


@dataclass(frozen=True)
class _Product:
    brand: str
    line: str
    goods: _Goods
    size: str
    colour: str
    code: tuple[str, ...]  # the pieces of its model number
    article: str  # the maker's other number for it
    traits: list[str]
    fits: str = ""  # an accessory's, as in "for XR200"


def listings(families: int, draw: Random, label: str) -> World:
    """Make so many families of sibling products. The KB has most, and each is listed up to three times."""
    world = World()
    brands = [(made_up(draw), draw.sample(_NUMBERED, 3) + draw.sample(_UNNUMBERED, 1)) for _ in range(_BRANDS)]
    for _ in range(families):
        brand, kinds = draw.choices(brands, [1 / rank for rank in range(2, _BRANDS + 2)])[0]
        kind = draw.choice(["PRODUCT", "Item", "MISC", None])
        for product in _family(brand, draw.choice(kinds), draw):
            entity_id = f"{label}/{len(world.entities)}.{len(world.documents)}"
            if in_kb := draw.random() < _IN_KB:
                title, description = _title(product, draw, full=True), _details(product, draw)
                world.entities.append(Entity(id=entity_id, title=title, description=description, type=kind))
            for _ in range(draw.choice([0, 1, 1, 2] if in_kb else [1, 2, 2, 3])):
                title = _title(product, draw, full=draw.random() < 0.3)
                mention = Mention(start=0, end=len(title), type=kind, entity_id=entity_id)
                text = title + draw.choice([". ", "\n", " | "]) + _details(product, draw)
                world.documents.append(Document(id=f"{label}.{len(world.documents)}", text=text, mentions=(mention,)))
    draw.shuffle(world.documents)
    return world


def _family(brand: str, goods: _Goods, draw: Random) -> Iterator[_Product]:
    """Make a product, and siblings that differ from it in size, colour, grade or model number alone."""
    numbered = goods in _NUMBERED
    prefix, number = "".join(draw.choices(_LETTERS, k=draw.randint(1, 4))), draw.randrange(10, draw.choice([999, 9999]))
    suffix = draw.choice(["", "", *_LETTERS[:4], "".join(draw.choices(_LETTERS, k=2))])
    line = made_up(draw) if draw.random() < 0.35 or not numbered else ""
    sizes, colours, grades = (draw.sample(list(values), 4) for values in (goods.sizes, _COLOURS, _GRADES))
    first = _Product(brand, line, goods, sizes[0], colours[0], (), "", draw.sample(goods.traits, 4))
    varies = draw.choice(["size", "colour", "number" if numbered else "grade"])
    for turn in range(draw.choice([1, 1, 2, 2, 3, 4])):
        product = replace(first, article=str(draw.randrange(10**5, 10 ** draw.randint(6, 10))))
        if varies == "colour":
            product, suffix = replace(product, colour=colours[turn]), _COLOURS[colours[turn]]
        elif varies == "grade":
            product = replace(product, line=f"{line} {grades[turn]}")
        else:
            number += draw.choice([1, 2, 5, 10, 20, 100, 200])
            product = replace(product, size=sizes[turn if varies == "size" else draw.randrange(2)])
        yield replace(product, code=(prefix, str(number), suffix) if numbered else ())
    if numbered and draw.random() < 0.15:
        extra = _Goods([draw.choice(_ACCESSORIES)], [""], ["easy to fit", "original part", "durable"])
        code = ("".join(draw.choices(_LETTERS, k=2)), str(draw.randrange(10, 999)), "")
        fits = f"for {prefix}{number}{suffix} {goods.nouns[0]}"
        yield _Product(brand, line, extra, "", colours[0], code, str(draw.randrange(10**7)), extra.traits, fits)


def _title(product: _Product, draw: Random, *, full: bool) -> str:
    """Word the product as a shop might. A `full` title leaves out less, and always has the model number."""
    kept = 0.85 if full else 0.55
    telling = kept if product.code else 1  # with no model number, only these tell siblings apart
    size = draw.choice([product.size, product.size.replace(" ", ""), product.size.replace(" ", "-")])
    words = [part for part in (size, product.colour) if draw.random() < telling]
    words += draw.sample(product.traits, draw.choice([0, 0, 1, 1, 2])) + [draw.choice(_PUFFS)] * (draw.random() < 0.2)
    draw.shuffle(words)
    cut = draw.randint(0, len(words))
    noun = product.goods.nouns[0] if draw.random() < 0.5 else draw.choice(product.goods.nouns)
    head = [product.brand * (draw.random() < 0.95), product.line * (draw.random() < telling)]
    body, tail = [*words[:cut], noun, product.fits], words[cut:]
    if product.code and (full or draw.random() < 0.88):
        code = _code(product, draw)
        draw.choice([head, head, tail, tail, body]).append(draw.choice([code] * 4 + [f"({code})", f"Model {code}"]))
    if draw.random() < 0.2:
        tail.append(draw.choice([product.article, f"#{draw.randrange(10**4, 10**7)}", _code(product, draw)]))
    opening = " ".join(filter(None, [*head, *body]))
    title = draw.choice([" ", ", ", " - ", " / "]).join(filter(None, [opening, *tail]))
    capitals = " ".join(word[0].upper() + word[1:] for word in title.split())
    return draw.choice([capitals] * 6 + [title, title, title.upper(), title.lower()])


def _code(product: _Product, draw: Random) -> str:
    """Write the model number with or without hyphens, and at times with a region's mark or without its ending."""
    if not product.code:
        return ""
    prefix, number, suffix = product.code
    ending = draw.choice([suffix] * 8 + ["", f"{suffix}{draw.choice(['EU', 'UK', 'A', '1'])}"])
    before, after = draw.choice(["", "", "", "-", "-", " "]), draw.choice(["", "", "", "", "-", "/"])
    return f"{prefix}{before}{number}{after * bool(ending)}{ending}"


def _details(product: _Product, draw: Random) -> str:
    if draw.random() < 0.2:
        return ""
    facts = [*product.traits, product.size, product.colour, _code(product, draw), f"article {product.article}"]
    chosen = list(filter(None, draw.sample(facts, draw.randint(2, len(facts)))))
    opening = draw.choice(["", f"{product.brand} {product.goods.nouns[0]}: ", f"{_title(product, draw, full=True)}. "])
    return opening + draw.choice([", ", "; ", ". "]).join(chosen).capitalize()
