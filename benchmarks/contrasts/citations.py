"""Made-up citations by researchers who share a few names, and a KB that knows some of them by earlier work."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.contrasts.people import full_name
from benchmarks.contrasts.scenes import World, made_up
from streamer.records import Document, Entity, Mention

_SUBJECTS = [line.split("; ") for line in Path(__file__).with_name("subjects.txt").read_text().splitlines()]
_TITLES = [
    "{} and {} in the {} model",
    "On the role of {} in {}: the {} study",
    "A new approach to {} based on {}",
    "Effects of {} on {}",
    "Measuring {} and {} with {}",
    "{}: a review",
    "Towards a theory of {}",
    "An analysis of {} under {}",
]
_VENUES = ["Journal of {}", "Proceedings of the Conference on {}", "{} Letters", "Annals of {}", "{} Review"]
_EMPLOYERS = ["University of {}", "{} Institute of Technology", "{} College", "{} Research Centre", "{} Univ."]
_PAPERS = [1, 1, 1, 1, 2, 2, 3, 4, 6, 12, 40]  # most people write little
_BEARERS = [1, 1, 2, 2, 3, 5, 10, 22]


class _Paper(NamedTuple):
    coauthors: list[str]
    employer: str
    title: str
    venue: str


@dataclass
class _Researcher:
    """Someone whose colleagues, employer and topics drift from paper to paper."""

    subject: list[str]
    topics: list[str]
    colleagues: list[str]
    employer: str
    jargon: list[str]

    @classmethod
    def of(cls, subject: list[str], draw: Random) -> "_Researcher":
        colleagues = [full_name(draw) for _ in range(draw.randint(1, 4))]
        return cls(subject, draw.sample(subject, 3), colleagues, _employer(draw), [made_up(draw), made_up(draw)])

    def write(self, crowd: list[str], draw: Random) -> _Paper:
        """Make the next paper. `crowd` has common names, which turn up beside anybody."""
        if draw.random() < 0.06:
            self.employer, self.colleagues = _employer(draw), [self.colleagues[0], full_name(draw)]
        if draw.random() < 0.15:
            self.topics = [*self.topics[1:], draw.choice(draw.choice([self.subject, draw.choice(_SUBJECTS)]))]
        known = draw.sample(self.colleagues, min(len(self.colleagues), draw.choice([0, 0, 1, 1, 2, 3])))
        fresh = [
            draw.choice(crowd) if draw.random() < 0.15 else full_name(draw) for _ in range(draw.choice([0, 1, 1, 2]))
        ]
        self.colleagues = [*self.colleagues, *fresh[:1]][-10:]
        topics = draw.choice(self.topics), draw.choice(draw.choice([self.subject, draw.choice(_SUBJECTS)]))
        title = draw.choice(_TITLES).format(*topics, draw.choice([*self.jargon, made_up(draw)]))
        field = draw.randrange(len(_VENUES))
        venue = _VENUES[field].format(self.subject[field].title())
        initials = "".join(word[0] for word in venue.split() if word[0].isupper())
        employer = draw.choice(["", self.employer, f"Department of {self.subject[0].title()}, {self.employer}"])
        title = draw.choice([title[0].upper() + title[1:], title.title()])
        return _Paper([*known, *fresh], employer, title, draw.choice([venue, initials]))


def citations(names: int, draw: Random, label: str) -> World:
    """Make the papers of all who bear so many names. Only that name is marked in each."""
    world, crowd = World(), [full_name(draw) for _ in range(60)]
    dated: list[tuple[float, Document]] = []
    for number in range(names):
        name, listed = full_name(draw), draw.choice([0.1, 0.2, 0.4])
        subjects = draw.sample(_SUBJECTS, draw.choice([3, 6, len(_SUBJECTS)]))
        for bearer in range(draw.choice(_BEARERS)):
            person, entity_id = _Researcher.of(draw.choice(subjects), draw), f"{label}/{number}.{bearer}"
            papers = draw.choice(_PAPERS)
            if draw.random() < listed * papers**0.4:  # a KB is likelier to know those who write much
                earlier = [person.write(crowd, draw) for _ in range(draw.randint(1, 4))]
                world.entities.append(Entity(id=entity_id, title=name, description=_summary(earlier, draw), type="PER"))
            for time in sorted(draw.random() for _ in range(papers)):
                before, after = _cite(person.write(crowd, draw), 2010 + int(12 * time), draw)
                mention = Mention(start=len(before), end=len(before + name), type="PER", entity_id=entity_id)
                document = Document(id=f"{label}.{len(dated)}", text=before + name + after, mentions=(mention,))
                dated.append((time, document))
    world.documents = [document for _, document in sorted(dated, key=lambda pair: pair[0])]
    return world


def _employer(draw: Random) -> str:
    return draw.choice(_EMPLOYERS).format(made_up(draw))


def _cite(paper: _Paper, year: int, draw: Random) -> tuple[str, str]:
    """Give the text before and after the author's name."""
    place, comma = draw.randint(0, len(paper.coauthors)), draw.choice([", ", ", ", "; "])
    before = "".join(name + comma for name in paper.coauthors[:place])
    after = f" ({paper.employer})" * bool(paper.employer) + "".join(comma + name for name in paper.coauthors[place:])
    ending = draw.choice(
        [". {title}. {venue}, {year}.", ', {year}. "{title}", {venue}.', ": {title}. In {venue} {year}"]
    )
    return before, after + ending.format(title=paper.title, venue=paper.venue, year=year)


def _summary(papers: list[_Paper], draw: Random) -> str:
    parts = {
        "Works at": [paper.employer for paper in papers],
        "Has written with": [name for paper in papers for name in paper.coauthors],
        "Author of": [paper.title for paper in papers],
        "Published in": [paper.venue for paper in papers] * (draw.random() < 0.7),
    }
    told = {opening: ", ".join(dict.fromkeys(filter(None, values))) for opening, values in parts.items()}
    return " ".join(f"{opening} {values}." for opening, values in told.items() if values)
