"""Matches a file's columns to the fields of a document or an entity."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

# For each field, groups of usual names, best first. Two columns of one group are ambiguous.
_DOCUMENT_NAMES = {
    "id": ("id", "docid documentid", "articleid pmid uid uuid guid identifier"),
    "text": ("text", "body content contents fulltext documenttext articletext bodytext",
             "abstract article document message sentence"),
    "time": ("time", "timestamp", "datetime", "date", "publishedat", "published", "publicationdate",
             "pubdate", "createdat", "created"),
    "mentions": ("mentions",),
}  # fmt: skip
_ENTITY_NAMES = {
    "id": ("id", "entityid conceptid documentid kbid", "qid cui identifier", "idx", "code key uri"),
    "title": ("title", "canonicalname preferredname preflabel preferredlabel entityname", "name", "label",
              "entity term"),
    "description": ("description", "definition desc", "summary abstract", "text"),
    "aliases": ("aliases", "synonyms alias synonym altlabel altlabels altnames alternatenames "
                "alternativenames othernames aka alsoknownas"),
    "type": ("type", "types entitytype", "category", "kind"),
    "replaces": ("replaces",),
}  # fmt: skip


def plain(name: object) -> str:
    """Return a column's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", str(name)).casefold()


@dataclass(frozen=True, slots=True)
class Schema:
    """The fields of documents or of entities, with the columns that the user has named."""

    entities: bool
    named: tuple[tuple[str, str], ...] = ()
    headline: str = ""  # the column that is joined to a document's text, and kept as well

    @classmethod
    def of(cls, columns: Mapping[str, str], *, entities: bool) -> "Schema":
        fields = cls(entities).usual
        return cls(entities, tuple(item for item in columns.items() if item[0] in fields), columns.get("headline", ""))

    @property
    def usual(self) -> Mapping[str, tuple[str, ...]]:
        return _ENTITY_NAMES if self.entities else _DOCUMENT_NAMES

    @property
    def required(self) -> tuple[str, ...]:
        if self.entities:
            return "title", "id"
        return ("text", "id") if dict(self.named).get("id") else ("text",)

    @property
    def prefix(self) -> str:
        """The prefix of this kind of file's options on the command line."""
        return "kb." if self.entities else ""

    def candidates(self, field: str, columns: Collection[str]) -> list[str]:
        """List the columns that best fit `field`: none, one, or several equally good."""
        named = dict(self.named)
        if field in named:
            wanted, groups = named[field], [plain(named[field])]
        else:
            wanted, groups = field, list(self.usual[field])
            taken = {plain(name) for name in named.values()}
            free = [column for column in columns if plain(column) not in taken]
            # `--column kb.id=name` leaves `name` as the title too, if there is no other.
            if field not in self.required or not self.named or Schema(self.entities).candidates(field, free):
                columns = free
        if not wanted:
            return []
        names = {column: plain(column) for column in columns}
        if wanted in names:
            return [wanted]
        for group in groups:
            if found := [column for column, name in names.items() if name in group.split()]:
                return found
        if self.entities and field == "id" and field not in named:
            # Such as `geonameid`. A wrong pick shows at once, since ids may not repeat.
            return [column for column, name in names.items() if name.endswith("id")]
        return []

    def match(self, columns: tuple[str, ...]) -> Mapping[str, str]:
        """Map fields to columns. Raises ValueError if one is ambiguous, or required and missing."""
        # The cache is for speed, and must not keep outsize names alive.
        small = len(columns) <= 100 and sum(map(len, columns)) <= 4096
        return _cached_match(self, columns) if small else _match(self, columns)

    def others(self, values: Mapping[str, Any], columns: Mapping[str, str]) -> dict[str, Any]:
        """Return the values outside the matched `columns`, renaming any that would pose as a field."""
        used = set(columns.values())
        return {
            f"original_{key}" if key in self.usual else key: value for key, value in values.items() if key not in used
        }


def _match(schema: Schema, columns: tuple[str, ...]) -> Mapping[str, str]:
    matched = {}
    for field in dict.fromkeys([*schema.required, *schema.usual]):
        found = schema.candidates(field, columns)
        remedy = f"--column {schema.prefix}{field}=NAME"
        if len(found) > 1:
            raise ValueError(f"the {field} could be any of {listing(found)}; choose with {remedy}")
        if found:
            matched[field] = found[0]
        elif field in schema.required:
            name = dict(schema.named).get(field, field)
            if field == "text" and {"labels", "properties", "aliases", "title"} & set(columns):
                remedy += ". To convert a knowledge base, pass --as kb"
            raise ValueError(f"there is no {name!r} among {listing(columns)}; add it, or name it with {remedy}")
    return matched


_cached_match = lru_cache(maxsize=256)(_match)


def listing(names: Iterable[object]) -> str:
    """Quote the first few names, for a message."""
    shown = [repr(str(name)[:40]) for name in names]
    return ", ".join(shown[:12]) + (", ..." if len(shown) > 12 else "") or "no fields"
