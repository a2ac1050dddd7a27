"""Precision and recall of the duties that `extract` finds, beside `blend` and a regular expression.

python -m benchmarks.duties labels.jsonl statutes/ [--articles constitutions.jsonl]
python -m benchmarks.duties --quoted rule.pdf act.xml

A line of the labels has a passage's `document` (a file in the folder), its `text`, and a `label` that is 1 for a duty.
A hit is right if it holds a passage that is a duty, or a part of one; a duty is found if a hit does.
A line of the articles has `text` and `label`; an article scores as its best sentence, as in a search.

With --quoted, `rule.duties.json` beside `rule.pdf` lists its duties, each with a `quote`, a `citation`, `attributes`
and a `party`. `rule.other.json` has quotes of its `exceptions`, and of `borderline` sentences that count neither way.
Disclosures count as duties there. Attributes, party and citation are judged on the duties that were found.
"""

import argparse
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sklearn.metrics import average_precision_score

import fairsearch
from fairsearch.policies.documents import read_document
from fairsearch.policies.reading.sentences import split_sentences
from fairsearch.policies.scorers import SCORERS
from fairsearch.policies.variants import build_scorer
from fairsearch.progress import silent

REGEX = re.compile(
    r"(?i)discriminate|because of|on the (?:basis|grounds?) of|harass|retaliat|reasonable (?:accommodation|adjustment)"
    r"|equal (?:pay|treatment)"
)
_SHARED = 60
"""The least letters of a hit that lies inside a passage."""


def letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


def holds(hit: str, passage: str) -> bool:
    hit = letters(hit)
    return any(len(part := letters(each)) > 12 and part in hit for each in split_sentences(passage)) or (
        len(hit) > _SHARED and hit in letters(passage)
    )


def row_scores(name: str, texts: Sequence[str]) -> list[float]:
    by_row = [split_sentences(text) or [""] for text in texts]
    distinct = list(dict.fromkeys(sentence for sentences in by_row for sentence in sentences))
    matches = dict(zip(distinct, build_scorer({"scorer": name}, list, silent).score(distinct), strict=True))
    return [max(matches[sentence].score for sentence in sentences) for sentences in by_row]


def hits_of(name: str, path: Path) -> list[str]:
    if name == "regex":
        return [sentence.text for sentence in read_document(path).sentences if REGEX.search(sentence.text)]
    found = fairsearch.extract(path, scorer=name)
    return [hit.sentence.text for hit in (found.duties if name == "duties" else found.hits)]


def compare(name: str, rows: list[dict[str, Any]], folder: Path) -> str:
    hits = [
        (file, hit) for file in dict.fromkeys(row["document"] for row in rows) for hit in hits_of(name, folder / file)
    ]
    held = [
        {n for n, row in enumerate(rows) if row["document"] == file and holds(hit, row["text"])} for file, hit in hits
    ]
    duties, marked = {n for n, row in enumerate(rows) if row["label"]}, set().union(*held)
    texts = [row["text"] for row in rows]
    if name == "regex":
        alone = {n for n, text in enumerate(texts) if REGEX.search(text)}
    else:
        alone = {n for n, score in enumerate(row_scores(name, texts)) if score >= SCORERS[name].threshold}
    shares = [
        (sum(bool(each & duties) for each in held), len(hits)),
        (len(marked & duties), len(duties)),
        (len(marked & duties), len(marked)),
        (len(alone & duties), len(alone)),
        (len(alone & duties), len(duties)),
    ]
    return line(name, shares)


def line(name: str, shares: Sequence[tuple[int, int]]) -> str:
    cells = (f"{100 * part / max(whole, 1):.0f} ({part}/{whole})" for part, whole in shares)
    return f"| {name} | {' | '.join(cells)} |"


def is_same_party(label: str, found: str | None) -> bool:
    """The same number of parties, and the same first one. Labels abridge the others."""
    ours, theirs = (re.split(r",? (?:or|and) |, ", each) for each in (label, found or ""))
    return len(ours) == len(theirs) and ours[0].rstrip("s") == theirs[0].rstrip("s")


def quoted(path: Path) -> list[tuple[int, int]]:
    duties, other = (json.loads(path.with_suffix(f".{name}.json").read_bytes()) for name in ("duties", "other"))
    hits = fairsearch.extract(path).to_json()["hits"]
    binding = [hit for hit in hits if hit["kind"] in ("duty", "disclosure")]

    def holding(quote: str, among: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [hit for hit in among if letters(quote) in letters(hit["text"])]

    def nearest(duty: dict[str, Any]) -> dict[str, Any] | None:
        """The same words may stand in two places."""
        own = holding(duty.get("own_words", duty["quote"]), binding)
        return max(own, key=lambda hit: hit["citation"] == duty["citation"], default=None)

    found = [(duty, hit) for duty in duties if (hit := nearest(duty))]
    right = {hit["rank"] for _, hit in found}
    neither = {hit["rank"] for quote in other["borderline"] for hit in holding(quote, binding)} - right
    exceptions = [hit for hit in hits if hit["kind"] == "exception"]
    return [
        (len(right), len(binding) - len(neither)),
        (len(found), len(duties)),
        (sum(set(duty["attributes"]) == set(hit["attributes"]) for duty, hit in found), len(found)),
        (sum(is_same_party(duty["party"], hit.get("party")) for duty, hit in found), len(found)),
        (sum(duty["citation"] == hit["citation"] for duty, hit in found), len(found)),
        (sum(bool(holding(quote, exceptions)) for quote in other["exceptions"]), len(other["exceptions"])),
    ]


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labels", type=Path, nargs="?")
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--quoted", type=Path, nargs="+")
    parser.add_argument("--articles", type=Path)
    arguments = parser.parse_args()
    if arguments.quoted:
        print(
            "| | precision | recall | attributes | party | citation | exceptions |",
            "|---" + "|---:" * 6 + "|",
            sep="\n",
        )
        for path in arguments.quoted:
            print(line(path.name, quoted(path)), flush=True)
        return
    if not arguments.folder:
        parser.error("give the labels and the folder, or --quoted")
    print("| | precision of hits | recall | precision of passages held | passages alone: precision | recall |")
    print("|---|---:|---:|---:|---:|---:|")
    for name in ("duties", "blend", "regex"):
        print(compare(name, read_lines(arguments.labels), arguments.folder), flush=True)
    if arguments.articles:
        rows = read_lines(arguments.articles)
        for name in ("duties", "blend"):
            scores = row_scores(name, [row["text"] for row in rows])
            print(
                f"{name}: average precision {100 * average_precision_score([row['label'] for row in rows], scores):.1f}"
            )


if __name__ == "__main__":
    main()
