"""How likely an answer is to change something. The numbers were chosen on the dev split of pubmed.

The linker's own chances order questions badly: its slight doubts about a link are mostly false alarms, whereas a
background entity that lost to "new" is right far more often than its chance says.
"""

from streamer.kb.entry import Entry
from streamer.names import Name

SAME_NAME = 0.5  # that two entities with a name in common are one, where the linker has not compared them
NO_ENTITY = 0.05  # of a new entity's expected errors, the part that is no entity at all


def of_unlinking(doubt: float, name: Name, entry: Entry | None) -> float:
    """That mentions of `name`, with this mean doubt, are not the entity that they have."""
    return float(max(0, doubt) ** 1.5) * (0.5 if entry and _bears(entry, name) else 1)


def of_folding(chance: float, name: Name, entry: Entry, documents: int) -> float:
    """That a new entity is this background one. The more documents have called it new, the likelier it is new."""
    contained = any(set(name.words) <= set(each.words) for each in entry.names)
    weight = 8 if _bears(entry, name) else 2 if contained else 1
    return float(min(1, 0.3 * weight * chance**0.5) / max(1, documents) ** 0.5)


def _bears(entry: Entry, name: Name) -> bool:
    return any(each.key == name.key for each in entry.names)
