"""A shallow reading of an English provision: who acts, whether they must, may or must not, and on what ground.

A sentence encoder knows a provision's topic, but hardly tells "it is unlawful" from "it is not unlawful".
"""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from fairsearch.config.document import read_document
from fairsearch.policies.duties.vocabulary import shipped_vocabulary

_NUMBERS = re.compile(r"(?<![\w)])(?:\(\w{1,5}\) ?)+|^\W*\d+[a-z]?[.)] ")
_REFERENCE = re.compile(
    r"\b((?:sub)?(?:section|paragraph|clause|article)s?) [\d(][\w().–-]*(?<!\.)"
    r"(?: of this (?:sub)?(?:title|section|chapter|part|act))?"
)
_PREAMBLE = re.compile(
    r"(?:(?:and )?(?:except as|subject to|notwithstanding|as made|on (?:and|or) after|without (?:prejudice|limiting)"
    r"|beginning|save as)\b(?:[^,—:]|, \d{4}){0,160}, )+"
)
_CONDITION = re.compile(
    r"(?:if|where|when(?:ever)?|unless|in (?:any|the) (?:case|event))\b.*?, "
    r"(?=(?:then|an?|the|no|any|each|every|it|such|this)\b)"
)
_RELATIVE = (" who ", " that ", " which ")
OFFICIAL = (
    r"\b(?:commission(?:er)?|secretary|minister|attorney general|court|tribunal|judge|director|governor|president"
    r"|bureau|board|panel|parliament|congress|regulations|ombudsman)\b"
)
_OFFICIAL_ACTS = re.compile(OFFICIAL + r"(?:(?!\b(?:no|any|an?|every)\b)[^;—]){0,60}?\b(?:shall|may|must)\b")
_HEAD_STARTS = {"requires": 20, "permits": 20, "forbids": 12}
_LONGEST_SUBJECT = 250
"""In characters. An official who is named later than this is not the one who acts."""


@cache
def _patterns(group: str) -> dict[str, re.Pattern[str]]:
    cues = read_document(Path(__file__).with_name("cues.yaml")).values[group]
    return {name: re.compile("|".join(patterns)) for name, patterns in cues.items()}


@dataclass(frozen=True)
class Cues:
    topics: frozenset[str]
    attributes: int
    """How many protected attributes it names."""
    moods: frozenset[str]
    main_mood: str | None
    """The first outside a condition or a relative clause."""
    main_at: int
    """Where its words start in the sentence's `gist`."""
    signs: frozenset[str]

    @property
    def on_topic(self) -> bool:
        return bool(self.topics or self.attributes)

    @property
    def bans(self) -> bool:
        return self.main_mood in ("forbids", "outlaws") or (
            self.main_mood == "extends" and "accommodation" not in self.topics
        )

    @property
    def kind(self) -> str:
        """By the cues alone, for the hits of scorers that do not tell kinds apart."""
        if "extends" not in self.moods and self.main_mood in ("excepts", "defines"):
            return "exception" if self.main_mood == "excepts" else "definition"
        if self.main_mood in ("forbids", "outlaws") or "extends" in self.moods:
            return "duty"
        if self.signs & {"proceedings", "administration", "official"} or not self.main_mood:
            return "procedure"
        return "exception" if self.main_mood == "permits" else "duty"

    def features(self) -> list[float]:
        """Each cue, and the pairs of them that make a duty, which a linear model could not form itself."""
        bans = self.main_mood in ("forbids", "outlaws") or "extends" in self.moods
        binds = self.main_mood in ("requires", "entitles") and "official" not in self.signs
        on_a_ground = "causal" in self.signs and bool(self.attributes or "ground" in self.topics)
        wrong = on_a_ground or bool(self.topics & {"discrimination", "harassment", "retaliation"})
        owed = bool(self.topics & {"accommodation", "equal pay", "bias", "equality"})
        return [
            float(value)
            for value in (
                *(name in self.topics for name in _patterns("topics")),
                *(name in self.moods for name in _patterns("moods")),
                *(name == self.main_mood for name in (*_patterns("moods"), None)),
                *(name in self.signs for name in (*_patterns("signs"), "official")),
                self.attributes > 0,
                self.attributes > 2,
                not self.topics and not on_a_ground,
                on_a_ground,
                bans and wrong,
                bans and on_a_ground,
                bans and "wrong as verb" in self.signs,
                bans and "retaliation" in self.topics,
                bans and self.attributes > 0,
                self.main_mood != "excepts" and "wrong as verb" in self.signs and on_a_ground,
                "act alone" in self.signs and wrong,
                "equals" in self.signs and self.main_mood not in ("excepts", "defines"),
                bans and "equals" in self.signs,
                binds and owed,
                binds and wrong,
                "proceedings" in self.signs and "retaliation" not in self.topics,
            )
        ]


def gist(text: str) -> str:
    """In lower case, without item numbers, cross-references and opening reservations, which only blur its meaning."""
    text = _NUMBERS.sub("", _REFERENCE.sub(r"\1", text.lower())).lstrip("—–- ")
    preamble = _PREAMBLE.match(text)
    return text[preamble.end() :] if preamble else text


def _moods(text: str, start: int) -> dict[str, int]:
    """Where each first stands."""
    found: dict[str, int] = {}
    for name, pattern in _patterns("moods").items():
        places = (each.start() for each in pattern.finditer(text, start))
        if (place := next((each for each in places if not text.endswith(_RELATIVE, 0, each)), None)) is not None:
            found[name] = place
    return found


@lru_cache(maxsize=200_000)
def read_cues(text: str) -> Cues:
    text = gist(text[:4000])
    condition = _CONDITION.match(text)
    moods = (condition and _moods(text, condition.end() - 2)) or _moods(text, 0)
    # At "shall be unlawful" and "shall not apply" a plainer mood starts too, a little earlier.
    main = min(moods, key=lambda name: moods[name] + _HEAD_STARTS.get(name, 0), default=None)
    main_at = moods[main] if main else 0
    if "extends" in moods and (main == "requires" or (main == "defines" and " means" not in text)):
        main = "extends"  # "Harassment shall be deemed discrimination" forbids it, in the form of a definition.
    official = _OFFICIAL_ACTS.search(text)
    is_official = official and main and official.start() <= min(moods[main], _LONGEST_SUBJECT)
    signs = {name for name, pattern in _patterns("signs").items() if pattern.search(text)}
    if main == "extends":
        signs.discard("construing")
    return Cues(
        topics=frozenset(name for name, pattern in _patterns("topics").items() if pattern.search(text)),
        attributes=len(shipped_vocabulary().attributes.named_in(text)),
        moods=frozenset(moods),
        main_mood=main,
        main_at=main_at,
        signs=frozenset(signs | ({"official"} if is_official else set())),
    )
