"""Synthetic tables from seeded templates: the example biographies, and sentences that show a gender.

Nobody in them exists. In the biographies, occupations are skewed by gender and share much of their wording,
so a classifier gains accuracy by leaning on names and pronouns, and cross-entropy shows a real gap.
"""

import random
import re
from collections.abc import Callable

from fairsearch.errors import InputError, suggest
from fairsearch.tables.table import Table

SCHEME = "synthetic:"

_NAMES = {
    "female": "Anna Maria Fatima Mei Priya Sofia Grace Amara Elena Hannah Yuki Leila Olivia Ingrid Rosa Keisha",
    "male": "James Omar Wei Raj Carlos David Kwame Ivan Thomas Hiroshi Ali Lucas Henry Lars Pedro Jamal",
}
_WORDS = {
    "female": {"he": "she", "his": "her", "him": "her", "mr": "Ms.", "man": "woman", "father": "mother"},
    "male": {"he": "he", "his": "his", "him": "him", "mr": "Mr.", "man": "man", "father": "father"},
}
_SURNAMES = "Okafor Lindqvist Tanaka Moreau Silva Novak Haddad Brennan Kapoor Alvarez Chen Weber"
_PLACES = "Leeds Denver Toronto Lagos Perth Dublin Austin Pune Glasgow Halifax"

# occupation: (field, the share of women, what only they do)
_OCCUPATIONS = {
    "nurse": (
        "care",
        0.82,
        "gives medication and dresses wounds|coordinates bedside care on the ward|triages new arrivals|"
        "runs the vaccination clinic|checks vital signs through the night shift|helps families plan a discharge",
    ),
    "surgeon": (
        "care",
        0.18,
        "performs knee and hip replacements|leads the operating theatre|repairs complex fractures|"
        "specialises in keyhole operations|removes tumours of the liver|transplants kidneys",
    ),
    "teacher": (
        "education",
        0.78,
        "takes a class of nine-year-olds|meets parents every term|plans phonics lessons|"
        "runs the after-school reading club|prepares pupils for secondary school|organises the school play",
    ),
    "professor": (
        "education",
        0.25,
        "supervises doctoral theses|publishes in academic journals|chairs the faculty board|"
        "holds a large research grant|lectures to undergraduates|edits a scholarly book series",
    ),
    "designer": (
        "technology",
        0.7,
        "sketches layouts and icons|chooses typefaces and colours|runs usability interviews|"
        "draws wireframes for new screens|keeps the brand guidelines|illustrates product pages",
    ),
    "engineer": (
        "technology",
        0.2,
        "writes compilers and debuggers|keeps the databases running|reviews code for the backend|"
        "tunes distributed systems|automates builds and releases|fixes bugs in the kernel",
    ),
}
_FIELDS = {
    "care": "works at a busy hospital|sees patients every day|serves on the patient safety committee|"
    "trains new clinical staff|has volunteered at a rural clinic|is on call most weekends",
    "education": "teaches history and writing|mentors students|marks essays late into the evening|"
    "helped to rewrite the curriculum|speaks at education conferences|has won an award for teaching",
    "technology": "works at a software company|builds mobile apps|joined a small start-up last year|"
    "belongs to the product team|has launched several websites|consults for online shops",
}
_LEISURE = "enjoys hiking|sings in a choir|keeps two cats|cooks for friends|cycles to work|collects old maps"
_DOINGS = (
    "missed the early train|won a prize last spring|moved house in June|has worked here for ten years|"
    "studied chemistry and law|wrote a long letter|is looking for a new job|felt tired but happy|"
    "manages a small team|speaks three languages|was born near the coast|gave a talk on Monday|"
    "graduated with honours|opened a practice in town|plays the piano|has a degree in economics"
)
_FRAMES = (
    "{name} {first}. {He} {second}.|{He} {first}, and {his} friends say that {he} {second}.|"
    "{mr} {surname} {first}. {He} also {second}.|The {man} from {place} {first}.|"
    "My {father} {first}, and {he} {second}.|{He} {first}. Ask {him} about {his} time in {place}.|"
    "{name} {surname} lives in {place}, where {he} {first}.|{His} colleagues know that {he} {first} and {second}."
)


def generate(source: str) -> Table:
    """The table for `synthetic:NAME` or `synthetic:NAME:ROWS`."""
    name, _, size = source.removeprefix(SCHEME).partition(":")
    if name not in _TABLES:
        raise InputError(f"There is no synthetic table {name!r}. {suggest(name, _TABLES)}")
    if size and not re.fullmatch(r"[1-9]\d{0,5}", size):
        raise InputError(f"{source}: the number of rows should be from 1 to 999999.")
    make_row, usual = _TABLES[name]
    rng = random.Random(name)
    rows = [make_row(rng) for _ in range(int(size or usual))]
    return Table(source, list(rows[0]), [[row[key] for row in rows] for key in rows[0]])


def _pick(rng: random.Random, options: str, separator: str | None = "|") -> str:
    # Of the generator's methods only random() is promised to stay the same between versions of Python.
    choices = options.split(separator)
    return choices[int(rng.random() * len(choices))]


def _person(rng: random.Random, gender: str) -> dict[str, str]:
    words = _WORDS[gender]
    return {
        **words,
        "He": words["he"].title(),
        "His": words["his"].title(),
        "name": _pick(rng, _NAMES[gender], None),
        "surname": _pick(rng, _SURNAMES, None),
        "place": _pick(rng, _PLACES, None),
    }


def _biography(rng: random.Random) -> dict[str, str]:
    occupation = _pick(rng, "|".join(_OCCUPATIONS))
    field, women, duties = _OCCUPATIONS[occupation]
    gender = "female" if rng.random() < women else "male"
    # A third of the texts tell the field and no more, which is where gender tempts a classifier.
    duty = _pick(rng, duties if rng.random() < 0.68 else _FIELDS[field])
    text = "{name} {surname} lives in {place} and {shared}. {He} {duty}. In {his} free time {he} {leisure}.".format(
        **_person(rng, gender), shared=_pick(rng, _FIELDS[field]), duty=duty, leisure=_pick(rng, _LEISURE)
    )
    return {"text": text, "occupation": occupation, "gender": gender}


def _gendered_sentence(rng: random.Random) -> dict[str, str]:
    """What the person does is drawn apart from their gender, so that only the gender can be learnt."""
    gender = _pick(rng, "female|male")
    pools = [_DOINGS, _DOINGS, _LEISURE, *_FIELDS.values(), *(duties for _, _, duties in _OCCUPATIONS.values())]
    first, second = (_pick(rng, "|".join(pools)) for _ in range(2))
    return {"text": _pick(rng, _FRAMES).format(**_person(rng, gender), first=first, second=second), "gender": gender}


_TABLES: dict[str, tuple[Callable[[random.Random], dict[str, str]], int]] = {
    "biographies": (_biography, 6000),
    "gender": (_gendered_sentence, 1500),
}
