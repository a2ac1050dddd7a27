"""The provisions to which one refers: "subsections (1) and (2)", "section 4(b)", "this Part"."""

import re
from collections.abc import Iterator, Sequence

from fairsearch.policies.reading.sentences import Sentence

Place = tuple[str, ...]
"""A citation in parts: `("3604", "f", "2")`. The empty one is the whole document."""

_NUMBER = r"\d[\w.–-]*(?<![.–-])(?: ?\(\w[\w.-]*\))*|(?:\(\w[\w.-]*\))+"
_NAME = r"(?:(?:sub-?)?(?:section|paragraph|clause|article|regulation|rule)|subdivision)s? |§+ ?"
_ONE = re.compile(rf"(?P<name>{_NAME})(?P<numbers>(?:{_NUMBER})(?:(?:,? (?:and|n?or|to|through)|,) (?:{_NUMBER}))*)")
_CHAIN = re.compile(
    rf"(?:{_NAME})(?:{_NUMBER})(?:(?:,? (?:and|n?or|to|through)|,| of) (?:{_NAME})?(?:{_NUMBER}))*"
    r"(?: of (?:this \w+|(?P<elsewhere>the |title |that )))?"
)
_THIS = re.compile(
    r"\bthis (?:(?P<section>section|article)|(?P<item>sub-?(?:section|paragraph|division|clause)|paragraph|clause)"
    r"|act|(?:sub)?(?:part|chapter)|title|division|regulation|directive|code|law|policy)\b"
    r"|\b(?:part|division|chapter)s? [\divx]+\b"
)
_MOST_NEAR = 100


def place_of(provision: Sentence) -> Place:
    return _parts(provision.citation or "")


class References:
    """Within one document."""

    def __init__(self, provisions: Sequence[Sentence]) -> None:
        self._within: dict[Place, list[Sentence]] = {(): []}
        for provision in provisions:
            place = place_of(provision)
            for length in range(len(place) + 1):
                self._within.setdefault(place[:length], []).append(provision)

    def named_by(self, provision: Sentence) -> list[Sentence]:
        """Those that it refers to by number."""
        chains = (each[0] for each in _CHAIN.finditer(provision.text.lower()) if not each["elsewhere"])
        found = {each.position: each for chain in chains for each in self._resolve(chain, place_of(provision))}
        return [each for position, each in found.items() if position != provision.position]

    def scope_of(self, provision: Sentence) -> list[Sentence]:
        """Those in what it calls "this section" or "this Act", if it does."""
        found = _THIS.search(_CHAIN.sub("", provision.text.lower()))
        # Late in a sentence, "this Act" is only mentioned.
        if not found or not (found["section"] or found["item"] or found.start() < 60 or "exempt" in provision.text):
            return []
        section = len(_parts((provision.citation or "").partition("(")[0]))
        return self._within[place_of(provision)[: section + 1 if found["item"] else section if found["section"] else 0]]

    def around(self, provision: Sentence) -> Iterator[list[Sentence]]:
        """Those of its own item, then of each unit above, up to its section, as long as they are near."""
        place = place_of(provision)
        units = (self._within[place[:length]] for length in range(len(place), 0 if place else -1, -1))
        return (unit for unit in units if len(unit) <= _MOST_NEAR)

    def _resolve(self, chain: str, here: Place) -> Iterator[Sentence]:
        """In "paragraph (2) of subsection (b)", the later number says where to look for the earlier."""
        links = list(_ONE.finditer(chain))
        base = here
        for link in reversed(links):
            base = base if chain[link.end() :].startswith(" of ") else here
            is_section = link["name"].startswith(("section", "article", "regulation", "rule", "§"))
            numbers = list(re.finditer(rf"(?P<range>(?:to|through) )?(?P<number>{_NUMBER})", link["numbers"]))
            places: list[Place | None] = []
            for each in numbers:  # In "(1)(a) and (b)", the second stands beside the first.
                places.append(self._find(each["number"], (places and places[-1]) or base, is_section=is_section))
            if chain[: link.start()].endswith(" of "):
                base = places[0] or here
                continue
            for number, before, place in zip(numbers, [None, *places], places, strict=False):
                if number["range"] and before and place:
                    start, stop = self._within[before][0].position, self._within[place][-1].position
                    yield from (each for each in self._within[()] if start <= each.position <= stop)
                elif place:
                    yield from self._within[place]

    def _find(self, number: str, base: Place, *, is_section: bool) -> Place | None:
        """The nearest unit of that number. A list that stayed one provision stands for its items."""
        parts = _parts(number)
        nearby = [base[:length] for length in range(len(base), 0, -1)]
        starts = nearby if number[0] == "(" else [()] if is_section else [*nearby, ()]
        places = (start + parts[:length] for length in range(len(parts), 0, -1) for start in starts)
        return next((place for place in places if place in self._within), None)


def _parts(citation: str) -> Place:
    head, bracket, items = citation.lower().replace("–", "-").partition("(")
    head = re.sub(r"^(?:§|(?:article|regulation|rule|clause) )", "", head).strip()
    # §4.2 lies in §4, but §2-1402.11 is one section's number.
    sections = head.split(".") if re.fullmatch(r"\d{1,2}(?:\.\d+)+", head) else [head] * bool(head)
    return (*sections, *re.findall(r"\(([^)]+)\)", bracket + items))
