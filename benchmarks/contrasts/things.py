"""Contrasts between organisations, places, products and terms."""

from random import Random

from benchmarks.contrasts.scenes import ASIDES, FIRMS, NEUTRAL, PEOPLE, Scene, a, made_up, said
from streamer.text.vocabulary import ROMAN

_TRADES = "Motors Airways Bank Software Mining Brewing Steel Trading Shipping Media Systems Chemicals Transport Paper"
_BRANCHES = "Canada Europe Asia Finance Retail Leasing Aviation Digital Spain Foundation Ventures Medical Rail Power"
_FORMS = "Ltd/Limited Inc./Incorporated Corp./Corporation Co./Company GmbH/GMBH plc/PLC S.A./SA LLC/L.L.C. AG/A.G."
_SIDES = "North/South East/West Upper/Lower Northern/Southern Eastern/Western Old/New Inner/Outer Central/North"
_BODIES = "Hospital/College/District Council/Railway/Primary School/Golf Club/Fire Service/Power Station"
_TERMS = "syndrome/disease/deficiency/receptor/virus/protein/carcinoma/kinase/factor/anaemia"
_OPPOSITES = "acute {}/chronic {}|{}/non-{}|benign {}/malignant {}|primary {}/secondary {}|left {}/right {}|{}/anti-{}"
# Real words, since an encoder finds a real term and its negation far more alike than made-up ones.
_NEGATED = (
    "Disease:ischaemic/obstructive/infectious/allergic/traumatic/invasive/drug-resistant/iron-deficient/B-cell:"
    "heart disease/chronic lung disease/kidney injury/rhinitis/bladder cancer/airway inflammation/brain tumour|"
    "Chemical:steroidal/selective/ionic/competitive/sedating/volatile:"
    "anti-inflammatory agent/beta blocker/contrast medium/receptor antagonist/organic compound|"
    "MISC:voting/convertible/interest-bearing/resident/taxable/refundable:"
    "preference share/savings account/government bond/loan note/income trust"
)
_GREEK = {"alpha": "\u03b1", "beta": "\u03b2", "gamma": "\u03b3", "delta": "\u03b4", "kappa": "\u03ba"}
_ARABIC = {int(value): numeral.upper() for numeral, value in ROMAN.items()}
_WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_ORDINARY = "Who/Act/Aid/Cap/Sun/Arc/Ice/Map/Net/Oak/Pen/Ram/Sea/Tap/Web/Air/Art/Car/Era/Gas"
# Names that an encoder finds alike, though they share no word.
_PEERS = (
    "Finland/Estonia/Iceland/Latvia/Helsinki|Chile/Bolivia/Ecuador/Santiago/Quito|Madrid/Seville/Valencia/Spain/Bilbao|"
    "Belgium/Antwerp/Brussels/Ghent/Utrecht|Kenya/Uganda/Tanzania/Nairobi/Kampala|Vienna/Austria/Salzburg/Munich/Zurich|"
    "Japan/Korea/Osaka/Seoul/Taiwan|Egypt/Cairo/Tunisia/Morocco/Algiers|Ireland/Dublin/Scotland/Belfast/Glasgow|"
    "Asia/Europe/Africa/Balkans/Siberia|Canada/Toronto/Montreal/Quebec/Ottawa|Greece/Athens/Cyprus/Crete/Turkey"
)
_PLACE_DEEDS = ["had heavy rain", "expects more tourists", "is a day's journey from here", "held local elections"]


def _scene(
    draw: Random, title: str, about: tuple[str, str], same: list[str], others: list[str], deeds: list[str]
) -> Scene:
    rival = draw.choice(others)
    lines = [said(draw, f"[{name}|0]", deeds) for name in draw.sample(same, min(len(same), draw.randint(1, 2)))]
    lines += [
        draw.choice(
            [said(draw, f"[{rival}|1]", deeds)] * 2 + [f"Unlike [{title}|0], [{rival}|1] {draw.choice(deeds)}."]
        )
    ]
    return Scene(title, *about, lines, rivals={1: (rival, about[0])}, opening=said(draw, f"[{title}|0]", deeds))


def firms(draw: Random) -> Scene:
    """A firm under its legal forms, among its branches and firms that share a word with it."""
    stem, (trade, other_trade), work = made_up(draw), draw.sample(_TRADES.split(), 2), draw.choice(FIRMS)
    form, other_form = draw.sample(draw.choice(_FORMS.split()).split("/"), 2)
    plain, branch, partner = f"{stem} {trade}", draw.choice(_BRANCHES.split()), made_up(draw)
    title = draw.choice([plain, f"{plain} {form}"])
    same = [plain, f"{plain} {other_form}", title.upper(), plain.lower(), f"{plain} {form}"]
    others = [f"{plain} {branch}", f"{stem} {other_trade}", f"{partner} {trade}", f"{stem} & {partner}"]
    aliases = []
    match draw.randrange(8):
        case 0:
            title = f"{stem} & {partner}"
            same, others = [f"{stem} and {partner}", title], [f"{stem} & {made_up(draw)}", plain]
        case 1:
            own, theirs = (draw.sample("ABCDEFGHKLMNPRSTV", 3) for _ in range(2))
            title = f"{'.'.join(own)}. {trade}"
            same, others = (
                [f"{''.join(own)} {trade}", f"{'-'.join(own)} {trade}"],
                [f"{j.join(theirs)} {trade}" for j in ("", "-")],
            )
        case 2:
            title, aliases = f"{stem} {draw.choice(['Group', 'Holdings', 'International'])}", [stem]
            same, others = [stem, title], [f"{stem} {branch}", plain]
        case 3:
            title, same, others = (
                stem,
                [stem, stem.upper(), f"{stem} {form}"],
                [f"{stem}+", f"{stem}#", f"{stem} {branch}"],
            )
    scene = _scene(draw, title, (draw.choice(work.roles).capitalize(), "ORG"), same, others, work.deeds)
    if draw.random() < 0.25:
        scene.lines.append(f"[{title}|0] owns [{scene.rivals[1][0]}|1], which {draw.choice(work.deeds)}.")
    if draw.random() < 0.3:
        scene.lines.append(said(draw, f"[{title}|0], {draw.choice([*ASIDES, *map(a, work.roles * 3)])},", work.deeds))
    scene.aliases = aliases
    return scene


def offshoots(draw: Random) -> Scene:
    """A firm beside an offshoot that is named after it. The KB has both, and the text may describe either."""
    name, works = made_up(draw), draw.sample(FIRMS, 2)
    other = name + draw.choice(["+", "+", "#", " Plus", f" {draw.choice(_BRANCHES.split())}"])
    role, other_role = (draw.choice(work.roles) for work in works)
    deed = draw.choice([*works[1].deeds, *NEUTRAL[:3]])
    lines = [
        f"[{name}|0] {draw.choice(['announced', 'denied', 'reported'])} that its {other_role} [{other}|1] {deed}.",
        f"The {other_role} [{other}|1], which belongs to [{name}|0], {deed}.",
        said(draw, f"[{name}|0]", works[0].deeds),
    ]
    rivals = {1: (other, other_role.capitalize())}
    return Scene(name, role.capitalize(), "ORG", draw.sample(lines, 2), rivals=rivals, needs_rivals=True)


def renamings(draw: Random) -> Scene:
    """A firm whose other name a document states, and which is then called by either."""
    old, new = (f"{made_up(draw)} {draw.choice(_TRADES.split())}" for _ in range(2))
    work, link = draw.choice(FIRMS), draw.choice(["formerly", "previously known as", "also known as", "trading as"])
    title, other = draw.sample([old, new], 2)
    stated = said(draw, f"[{new}|0], {link} [{old}|0],", work.deeds)
    lines = [f"{stated}\f{said(draw, f'[{title}|0]', work.deeds)}"]
    return Scene(
        title,
        draw.choice(work.roles).capitalize(),
        "ORG",
        lines,
        opening=f"{stated}\f{said(draw, f'[{other}|0]', work.deeds)}",
    )


def series(draw: Random) -> Scene:
    """One of a numbered series, with its number written in several ways."""
    (number, other), stem = draw.sample(range(1, 10), 2), made_up(draw)
    pattern, about = draw.choice(
        [
            (f"{stem} Growth Fund {{}}", ("Investment fund", "ORG")),
            (f"{draw.choice(['Henry', 'Charles', 'Philip', 'Gustav', 'Pius', 'Otto'])} {{}}", ("A king", "PER")),
            (f"{stem.lower()} {draw.choice(_TERMS.split('/'))} type {{}}", ("An inherited disorder", "Disease")),
            (f"type {{}} {stem.lower()}osis", ("A disease", "Disease")),
            (f"{stem} {{}}", ("Space probe", "MISC")),
        ]
    )
    same, others = (
        [pattern.format(form) for form in (n, _ARABIC[n], _WORDS[n])[: draw.randint(2, 3)]] for n in (number, other)
    )
    if about[1] == "PER":
        same, others = ([pattern.format(_ARABIC[n + 8 * (stem < "M")])] for n in (number, other))
    elif draw.random() < 0.3:
        model, step = draw.randrange(100, 900), draw.choice([1, 10, 20, 100, 200])
        prefix, about = draw.choice(["", "", "X", "RS"]), (draw.choice(["Airliner", "Van", "Printer"]), "MISC")
        same, others = [f"{stem} {prefix}{model}", f"{stem} {prefix}-{model}"], [f"{stem} {prefix}{model + step}"]
    return _scene(draw, draw.choice(same), about, same, others, NEUTRAL)


def terms(draw: Random) -> Scene:
    """A term among its opposites, or its siblings by a Greek letter."""
    stem, kind = made_up(draw), draw.choice(_TERMS.split("/"))
    if draw.random() < 0.4:
        (own, other), short = draw.sample(list(_GREEK), 2), draw.choice([stem[:3].upper(), stem.lower()])
        same, others = (
            [f"{short}-{name}", f"{short}-{_GREEK[name]}", f"{short} {_GREEK[name]}"] for name in (own, other)
        )
        return _scene(draw, same[0], ("A signalling protein", "Chemical"), same, others, NEUTRAL)
    term = f"{draw.choice([stem, stem.lower() + 'al'])} {kind}"
    forms = draw.choice([*_OPPOSITES.split("|"), "{}/non-{}"]).split("/")
    title, other = draw.sample([form.format(term) for form in forms], 2)
    if draw.random() < 0.2:
        title, other = (f"{prefix}{stem.lower()}emia" for prefix in draw.sample(["hyper", "hypo"], 2))
    return _scene(draw, title, ("A disorder of the blood", "Disease"), [title, title.title()], [other], NEUTRAL)


def negations(draw: Random) -> Scene:
    """A term of several words beside its negation, which is spelt in several ways."""
    kind, modifiers, heads = draw.choice(_NEGATED.split("|")).split(":")
    term = f"{draw.choice(modifiers.split('/'))} {draw.choice(heads.split('/'))}"
    sides = [[term, term.title()], [f"non-{term}", f"Non-{term.title()}", f"non {term}"]]
    same, others = sides if draw.random() < 0.7 else sides[::-1]
    description = draw.choice(["", f"A kind of {term.split()[-1]}"])
    return _scene(draw, draw.choice(same[:2]), (description, kind), same, others, NEUTRAL)


def places(draw: Random) -> Scene:
    """A place among its neighbours: on the map, or for an encoder."""
    if draw.random() < 0.55:
        title, *others = draw.sample(draw.choice(_PEERS.split("|")).split("/"), 4)
        about = draw.choice([f"A place near {others[0]}", f"Chief region of {others[0]}", "A populated place"]), "LOC"
        scene = _scene(
            draw,
            title,
            about,
            [title, title.upper()] + [title[:3] + title[2:]] * (len(title) > 6),
            others[:2],
            _PLACE_DEEDS,
        )
        scene.lines.append(said(draw, f"[{others[2]}|2]", _PLACE_DEEDS))
        scene.rivals = {}
        return scene
    stem, body = made_up(draw), draw.choice(["", *_BODIES.split("/")])
    title, other = (f"{side} {stem} {body}".strip() for side in draw.sample(draw.choice(_SIDES.split()).split("/"), 2))
    same = [title, title.upper()]
    if draw.random() < 0.3:
        letter, spelt = draw.choice([("\u00fc", "ue"), ("\u00f6", "oe"), ("\u00e4", "ae")])
        title, *same = (f"{stem[:2]}{form}{stem[2:]}" for form in (letter, spelt, spelt[0]))
    return _scene(draw, title, (body or "A town", "ORG" if body else "LOC"), same, [other], NEUTRAL)


def homonyms(draw: Random) -> Scene:
    """One word for two things, which case, type or a definition tells apart."""
    work, other_work = draw.sample(FIRMS, 2)
    role, name = draw.choice(work.roles).capitalize(), made_up(draw)
    match draw.randrange(4):
        case 0:
            word = draw.choice(_ORDINARY.split("/"))
            title = " ".join(f"{letter}{made_up(draw)[1:]}" for letter in word.upper())
            lines = [said(draw, f"[{word.upper()}|0]", work.deeds), said(draw, f"[The {word}|1]", other_work.deeds)]
            rivals = {1: (f"The {word}", draw.choice(other_work.roles).capitalize())}
            return Scene(title, role, "ORG", lines, [word.upper()], rivals=rivals, needs_rivals=True)
        case 1:
            name = draw.choice(["Victoria", "Sydney", "Austin", "Charlotte", "Chester", "Adelaide", "Sofia", name])
            relative = draw.choice(["His sister", "Our cousin", "Her uncle", "Their daughter"])
            lines = [
                f"{relative} [{name}|1] {draw.choice(draw.choice(PEOPLE).deeds)}.",
                said(draw, f"[{name}|0]", _PLACE_DEEDS),
            ]
            return Scene(name, "A city", "LOC", lines, types={1: "PER"}, opening=f"We drove to [{name}|0].")
    own, theirs = (
        f"[{name}|{identity}], {a(draw.choice(field.roles))}," for identity, field in enumerate((work, other_work))
    )
    lines = [said(draw, own, work.deeds), said(draw, theirs, other_work.deeds)]
    return Scene(name, role, "ORG", lines, opening=said(draw, own, work.deeds))
