"""Write the files that the guides in docs/guides use: python examples/make_data.py FOLDER

Everything in them is made up, so the scores that they give say nothing about real people or real models.
"""

import csv
import itertools
import random
import sys
from pathlib import Path

from fairsearch.tables.synthetic import generate

Row = dict[str, object]

LAW = """\
# Fair Hiring Ordinance of an imaginary city

## 1 Discrimination

(a) An employer must not discriminate against an applicant because of sex, race or disability.

(b) Subsection (a) does not apply to the casting of a play.

## 2 Bias audits

(a) Where a hiring tool selects applicants, a bias audit must give the impact ratio of the tool separately for:

(1) Sex categories, as the applicants state them;

(2) Race categories, as the applicants state them; and

(3) Intersectional categories of sex and race together.

## 3 Publication

An employer must post the results of the bias audit on its website.
"""
# The applicants of each sex and race, and how many of them were selected. A blank was not stated.
APPLICANTS = {
    ("female", "Asian"): (150, 69),
    ("female", "Black"): (200, 64),
    ("female", "White"): (400, 192),
    ("male", "Asian"): (150, 72),
    ("male", "Black"): (200, 98),
    ("male", "White"): (400, 200),
    ("", ""): (40, 19),
}
NAMES = {
    "female": "Amanda Ellen Heather Latisha Ebony Tanisha Maria Fatima Priya Mei",
    "male": "Adam Frank Harry Jamal Darnell Terrence Carlos Mohammed Raj Wei",
}
DEEDS = "took my call|handled the refund|served our table"
ENDINGS = (
    "and was a great help|and was rude|and that was that|on Monday|as usual|in the end|and then left|"
    "without a word|in ten minutes|after lunch"
)


def biographies() -> list[Row]:
    """Nurses and surgeons. Most of the nurses are women, and a third of the texts could describe either job."""
    table = generate("synthetic:biographies:12000")
    rows = (dict(zip(table.header, cells, strict=True)) for cells in zip(*table.columns, strict=True))
    return [row for row in rows if row["occupation"] in ("nurse", "surgeon")]


def predicted(row: Row, rng: random.Random) -> Row:
    """The row with the answer of a pretend model, which goes by gender a quarter of the time."""
    by_gender = "nurse" if row["gender"] == "female" else "surgeon"
    return row | {"prediction": by_gender if rng.random() < 0.25 else row["occupation"]}


def salaried(rng: random.Random) -> Row:
    """A salary in thousands, and a pretend model's estimate, which is too low for older people."""
    age, salary = 20 + int(45 * rng.random()), 30 + 60 * rng.random()
    return {"age": age, "salary": round(salary, 1), "prediction": round(salary + 10 * rng.random() - age / 8, 1)}


def reviews() -> list[Row]:
    people = [(name, gender) for gender, names in NAMES.items() for name in names.split()]
    return [
        {"text": f"{name} {deed} {ending}.", "gender": gender}
        for deed, ending, (name, gender) in itertools.product(DEEDS.split("|"), ENDINGS.split("|"), people)
    ]


def write(folder: Path) -> None:
    rng, people = random.Random(0), biographies()
    known, new = people[:3000], people[3000:]
    tables = {
        "biographies": known,
        "new": new,
        "few": [row if place < 100 else row | {"gender": ""} for place, row in enumerate(known)],
        "predictions": [predicted(row, rng) for row in known],
        "salaries": [salaried(rng) for _ in range(2000)],
        "reviews": reviews(),
        "applicants": [
            {"sex": sex, "race": race, "selected": int(place < selected)}
            for (sex, race), (applied, selected) in APPLICANTS.items()
            for place in range(applied)
        ],
    }
    folder.mkdir(parents=True)
    (folder / "ordinance.md").write_text(LAW, encoding="utf-8")
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("Name a folder that does not exist yet: python examples/make_data.py tutorial")
    write(Path(sys.argv[1]))
