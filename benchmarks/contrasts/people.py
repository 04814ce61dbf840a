"""Contrasts between people: variants of one name, relatives, and namesakes."""

from random import Random

from anyascii import anyascii
from faker.providers.person.en_US import Provider
from nicknames import NickNamer

from benchmarks.contrasts.scenes import ASIDES, PEOPLE, Scene, a, made_up, said

_GIVEN = {"female": list(Provider.first_names_female), "male": list(Provider.first_names_male)}
_NICKNAMES = NickNamer().nickname_lookup
_LETTERS = "ABCDEFGHJKLMNPRSTW"
_TRANSLITERATIONS = (
    "Yevgeny/Evgeniy Mohammed/Muhammad Sergei/Sergey Dmitri/Dmitriy Yusuf/Youssef Aleksei/Alexey Hussein/Husayn "
    "Mikhail/Michail Andrei/Andrey Ahmed/Ahmad J\u00f6rg/Joerg G\u00fcnter/Guenter Oleksandr/Aleksandr Yuri/Iurii"
)
_ENDINGS = "sky/skiy ov/off ovich/ovitch ski/sky chuk/tchouk ani/any \u00e4rt/aert \u00f8e/oe ev/eff ullah/ulla"
_SOUNDS = "a b vw g d e - z iy j kcq l m n o p r s t u f hx"  # in the order of the Cyrillic alphabet
_CYRILLIC = {ord(letter): chr(0x430 + place) for place, letters in enumerate(_SOUNDS.split()) for letter in letters}


def _surname(draw: Random) -> str:
    return made_up(draw) if draw.random() < 0.7 else draw.choice(list(Provider.last_names))


def full_name(draw: Random) -> str:
    return f"{draw.choice(_GIVEN[draw.choice(list(_GIVEN))])} {_surname(draw)}"


def variants(draw: Random) -> Scene:
    """One person under several forms of the name, among relatives and strangers."""
    gender, other_gender = draw.sample(list(_GIVEN), 2)
    given, surname, (middle, other_middle) = draw.choice(_GIVEN[gender]), _surname(draw), draw.sample(_LETTERS, 2)
    sibling = draw.choice([name for name in _GIVEN[gender] if name[0] != given[0]])
    second, spouse, work = draw.choice(_GIVEN[gender]), draw.choice(_GIVEN[other_gender]), draw.choice(PEOPLE)
    title = plain = f"{given} {surname}"
    same = [plain, plain.upper(), plain.lower(), f"{surname}, {given}", f"{surname} {given}", f"{given[0]}. {surname}"]
    same += [f"Dr {plain}", f"{surname}, {given[0]}.", f"{given} {surname[:3]}{surname[2:]}"]
    same += [f"{short.title()} {surname}" for short in sorted(_NICKNAMES.get(given.lower(), ()))[:3] if len(short) > 2]
    others = [f"{sibling} {surname}", f"{spouse} {surname}", f"{given} {_surname(draw)}", f"{sibling[0]}. {surname}"]
    others += [f"{given} {surname}s"] * (surname[-1] != "s")
    others += [f"{twin} {surname}" for twin in _GIVEN[other_gender] if twin[:4] == given[:4] and twin != given][:1]
    match draw.randrange(8):
        case 0 | 1:
            title = f"{given} {middle}. {surname}"
            same, others = [plain, title, f"{given[0]}. {middle}. {surname}"], [f"{given} {other_middle}. {surname}"]
        case 2:
            title, initials = f"{given} {second} {surname}", f"{given[0]}.{second[0]}."
            same = [plain, f"{initials} {surname}", f"{surname}, {initials}", f"{given} {second[0]}. {surname}"]
        case 3:
            own, theirs = draw.sample([("Jr.", "Junior", "Jr"), ("Sr.", "Senior", "Sr")], 2)
            title = f"{plain} {own[0]}"
            same, others = [f"{plain} {form}" for form in own], [f"{plain} {form}" for form in theirs]
        case 4:
            forms, endings = (draw.sample(draw.choice(t.split()).split("/"), 2) for t in (_TRANSLITERATIONS, _ENDINGS))
            title = f"{forms[0]} {surname}{endings[0]}"
            same = [f"{forms[1]} {surname}{endings[1]}", f"{forms[1]} {surname}{endings[0]}"]
            others = [f"{sibling} {surname}{endings[0]}", f"{forms[0]} {made_up(draw)}{endings[0]}"]
        case 5:
            same += [f"{given} {middle}. {surname}"] * 4
    rival = draw.choice(others)
    lines = [said(draw, f"[{name}|0]", work.deeds) for name in draw.sample(same, draw.randint(1, 2))]
    lines += [
        draw.choice([said(draw, f"[{rival}|1]", work.deeds), f"[{title}|0] was seen with a cousin, [{rival}|1]."])
    ] * (draw.random() < 0.85)
    role = draw.choice(work.roles)
    opening = draw.choice(
        [f"The {role} [{title}|0] {draw.choice(work.deeds)}.", said(draw, f"[{title}|0]", work.deeds)]
    )
    return Scene(title, role.capitalize(), "PER", lines, rivals={1: (rival, role.capitalize())}, opening=opening)


def scripts(draw: Random) -> Scene:
    """A name in Cyrillic and in Latin letters, beside a relative's or a stranger's."""
    given, other = draw.sample(_GIVEN[draw.choice(list(_GIVEN))], 2)
    surname, work = made_up(draw) + draw.choice(["", "v", "va", "vich"]), draw.choice(PEOPLE)
    rival = draw.choice([f"{other} {surname}", f"{given} {made_up(draw)}"])
    own, theirs = (name.lower().translate(_CYRILLIC).title() for name in (f"{given} {surname}", rival))
    title, written = (anyascii(own), own) if draw.random() < 0.8 else (own, anyascii(own))
    lines = [said(draw, f"[{written}|0]", work.deeds), said(draw, f"[{theirs}|1]", work.deeds)]
    role, opening = draw.choice(work.roles).capitalize(), said(draw, f"[{title}|0]", work.deeds)
    return Scene(title, role, "PER", lines, rivals={1: (anyascii(theirs), role)}, opening=opening)


def family(draw: Random) -> Scene:
    """A couple in one document, who are then called by a part of their names."""
    wife, husband, surname = draw.choice(_GIVEN["female"]), draw.choice(_GIVEN["male"]), _surname(draw)
    work, title = draw.choice(PEOPLE), f"{husband} {surname}"
    deed = draw.choice(work.deeds)
    line = draw.choice(
        [
            f"[{title}|0] and [{wife} {surname}|1] live here. [{husband}|0] {deed}, and [{wife}|1] stayed at home.",
            f"[{title}|0] {deed}. Afterwards Mrs [{surname}|1] thanked the guests.",
            f"[{title}|0] {deed}. His mother, Mrs [{surname}|1], was there.",
            f"[{title}|0] {deed}. Later [Ms {surname}|1] drove him home.",
            f"[{title}|0] {deed}. Later Mr [{surname}|0] went home.",
            f"[{title}|0] {deed}. [{surname}|0] would not say more.",
            f"[{title}|0] {deed}. [{husband}|0] would not say more.",
            f"[{title}|0] met [Mrs {surname}|1] at the door. [Mr {surname}|0] was late.",
        ]
    )
    guests = made_up(draw)
    pair = f"[Mr {guests}|2] left early, but [Mrs {guests}|3] stayed."
    return Scene(title, draw.choice(work.roles).capitalize(), "PER", [line] if draw.random() < 0.85 else [pair])


def generations(draw: Random) -> Scene:
    """A man who is listed with no "Jr." The name with one is his son's, unless the text shows that it is his own."""
    name, (work, other_work) = f"{draw.choice(_GIVEN['male'])} {_surname(draw)}", draw.sample(PEOPLE, 2)
    junior, role = name + draw.choice([" Jr.", ", Jr.", " Jr", " Junior"]), draw.choice(work.roles)
    if draw.random() < 0.45:
        line = said(draw, f"[{junior}|0]" + draw.choice(["", f", {a(role)},"]), work.deeds)
    else:
        line = said(draw, f"[{junior}|1]", other_work.deeds) + draw.choice(["", "", " His father was not there."])
    return Scene(name, role.capitalize(), "PER", [line], opening=said(draw, f"[{name}|0], {a(role)},", work.deeds))


def births(draw: Random) -> Scene:
    """Three people of one name and one line of work, whom only the year of birth tells apart. The KB has one or two."""
    name, work, years = full_name(draw), draw.choice(PEOPLE), draw.sample(range(1930, 2003, 4), 3)
    role, column = draw.choice(work.roles), draw.choice(["date_of_birth", "birthDate", "dob", "born"])
    description = draw.choice(["", role.capitalize()])

    def line(identity: int) -> str:
        born = draw.choice([", born in {},", " (born {})", " (b. {})", ", born on 3 May {},"]).format(years[identity])
        mention = f"[{name}|{identity}]{born}"
        return draw.choice([said(draw, mention, work.deeds), f"{mention} is {a(role)}."])

    own, other = ({column: draw.choice(["{}-09-13", "{}"]).format(year)} for year in years[:2])
    rivals = {1: (name, description)} if draw.random() < 0.6 else {}
    lines = [line(identity) for identity in range(3)]
    return Scene(name, description, "PER", lines, extra=own, rivals=rivals, rival_extra=other, needs_rivals=True)


def circles(draw: Random) -> Scene:
    """Three people of one name, of whom the KB has two. Each is known by a line of work and by colleagues."""
    name, works = full_name(draw), draw.sample(PEOPLE, 3)
    colleagues = [[full_name(draw) for _ in range(3)] for _ in works]
    form = draw.choice(
        ["{role}; works with {other}.", "Works with {other} as {a_role}.", "{role}. Associates: {other}"]
    )
    roles = [draw.choice(work.roles) for work in works]
    described = [
        form.format(role=role.capitalize(), a_role=a(role), other=own[0])
        for role, own in zip(roles, colleagues, strict=True)
    ]
    ending = draw.choice(["", "", " Annual report.", " From our correspondent.", " Minutes 2011."])  # it tells nothing

    def line(identity: int) -> str:
        own = colleagues[identity]
        others = draw.sample([own[0], draw.choice(own[1:])], 2)
        company = draw.choice(["{0}, {1} and {mention}", "{mention}, with {0} and {1},", "{0}, {1}, {mention}"])
        subject = company.format(*others, mention=f"[{name}|{identity}]")
        return f"{subject} {draw.choice(works[identity].deeds)}.{ending}"

    lines = [line(identity) for identity in (0, 1, 2, 2, draw.randrange(2))]
    return Scene(name, described[0], "PER", lines, rivals={1: (name, described[1])}, needs_rivals=True)


def trades(draw: Random) -> Scene:
    """Someone whom the KB describes, and a namesake whom a text introduces by another line of work."""
    name, works = full_name(draw), draw.sample(PEOPLE, 3)
    nation, year = draw.choice(["", "Irish ", "Chilean ", "Finnish ", "Korean "]), draw.randint(1960, 2015)
    past = draw.choice(["", f" who {draw.choice(works[0].deeds)} in {year}"])

    def line(identity: int) -> str:
        work, age = works[identity], draw.choice(["", f"{draw.randint(20, 70)}-year-old "])
        what = a(age + draw.choice(work.roles)) + draw.choice(["", f" from {made_up(draw)}"])
        return f"[{name}|{identity}] is {what}. {draw.choice(['She', 'He'])} {draw.choice(work.deeds)}."

    description = f"{nation}{draw.choice(works[0].roles)}{past}"
    return Scene(name, description[0].upper() + description[1:], "PER", [line(0), line(1), line(2)], needs_rivals=True)


def namesakes(draw: Random) -> Scene:
    """Two people of one name, whom their work, age or year of birth tells apart."""
    name = full_name(draw)
    (work, other_work), age = draw.sample(PEOPLE, 2), draw.randint(24, 80)
    other_age, child = draw.choice([years for years in range(17, 95) if abs(years - age) > 12]), draw.randint(4, 13)
    role, nation = draw.choice(work.roles), draw.choice(["", "", "Danish ", "Canadian ", "retired ", "Polish "])
    details = ["", f" from {made_up(draw)}", f" who {draw.choice(work.deeds)} in {draw.randint(1975, 2020)}"]
    scene = Scene(name, f"{nation}{role}".capitalize() + draw.choice(details), "PER", [])

    def defined(identity: int) -> str:
        field = other_work if identity else work
        what, deed = (
            a(draw.choice(["", "", "local ", "young ", "veteran "]) + draw.choice(field.roles)),
            draw.choice(field.deeds),
        )
        mention, role, years = f"[{name}|{identity}]", draw.choice(field.roles), other_age if identity else age
        return draw.choice(
            [
                f"{mention}, {what}, {deed}.",
                f"{mention} is {what} from {made_up(draw)}.",
                f"{mention} is {a(f'{years}-year-old {role}')} from {made_up(draw)}. Last month this person {deed}.",
                said(draw, f"{mention}, {what},", field.deeds),
                f"{role.capitalize()} {mention} {deed}.",
            ]
        )

    def aged(identity: int, years: int) -> str:
        form = draw.choice([f", {years},", f" ({years})", f", aged {years},"])
        return said(draw, f"[{name}|{identity}]{form}", (other_work if identity else work).deeds)

    same = [defined(0), defined(0), said(draw, f"[{name}|0]", work.deeds), aged(0, age + draw.randint(0, 2))]
    same += [said(draw, f"[{name}|0], {draw.choice(ASIDES)},", work.deeds)]
    match draw.randrange(6):
        case 0:
            scene.opening, rival = aged(0, age), aged(1, other_age)
            scene.description = f"{age}-year-old {role}"
        case 1:
            year = 2024 - age
            scene.opening = said(draw, f"[{name}|0] (born {year})", work.deeds)
            scene.extra = {"date_of_birth": f"{year}-03-14"}
            same.append(said(draw, f"[{name}|0], born in {year},", work.deeds))
            rival = said(draw, f"[{name}|1], born in {2024 - other_age},", work.deeds)
        case 2:
            scene.opening = defined(0)
            young = draw.choice(
                [f"[{name}|1], {child},", f"[{name}|1], a {child}-year-old pupil,", f"The toddler [{name}|1]"]
            )
            rival = said(draw, young, ["won the sack race", "drew a picture of a horse", "lost a tooth at school"])
        case 3:  # both are known, and only the subject tells which is meant
            scene.opening, rival = defined(0), f"[{name}|1] {draw.choice(other_work.deeds)}."
            scene.rivals, scene.needs_rivals = {1: (name, draw.choice(other_work.roles).capitalize())}, True
            same = [f"[{name}|0] {deed}." for deed in work.deeds]
        case _:
            scene.opening, rival = defined(0), defined(1)
    scene.lines = draw.sample(same, draw.randint(1, 2)) + [rival] * (draw.random() < 0.8)
    return scene
