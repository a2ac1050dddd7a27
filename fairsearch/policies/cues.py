"""A shallow reading of an English provision: who acts, whether they must, may or must not, and on what ground.

A sentence encoder knows a provision's topic, but hardly tells "it is unlawful" from "it is not unlawful".
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from fairsearch.policies.vocabulary import shipped_vocabulary

KINDS = ("duty", "exception", "definition", "procedure")

_NUMBERS = re.compile(r"(?<![\w)])(?:\(\w{1,5}\) ?)+|^\W*\d+[a-z]?[.)] ")
_REFERENCE = re.compile(
    r"\b((?:sub)?(?:section|paragraph|clause|article)s?) [\d(][\w().–-]*(?<!\.)"
    r"(?: of this (?:sub)?(?:title|section|chapter|part|act))?"
)
_PREAMBLE = re.compile(
    r"(?:(?:and )?(?:except as|subject to|notwithstanding|as made|on (?:and|or) after|without (?:prejudice|limiting)"
    r"|beginning|save as)\b(?:[^,—:]|, \d{4}){0,160}, )+"
)

_TOPICS = {
    "discrimination": r"discriminat|segregat|less favou?rabl|screen out|employment tests?|unfavou?rabl|disparate|adverse (?:impact|treat)|(?:treat|differentiat)\w* (?:\w+ ){0,3}adversely"
    r"|disadvantage\b|disadvantaged\b|detriment\b|different(?:ial|ly)? treat|differences? (?:of|in) treat|treat\w* (?:\w+ ){0,3}(?:worse|diff)",
    "ground": r"(?:protected|prohibited|listed|discriminatory) (?:char|class|ground|trait|status|basis|attrib|categor|group)",
    "harassment": r"harass|bully|unwelcome|unwanted conduct|hostile (?:work )?environment",
    "retaliation": r"retaliat|victimi[sz]|reprisal|protected act\b|\b(?:coerce|intimidate|interfere with)\b.{0,200}\bright\b"
    r"|(?:because|ground that|by reason that|(?:employee|worker|person|individual|anyone) who)\b.{0,80}\b(?:complained"
    r"|opposed|testifie[ds]|(?:made|makes|filed|files|brought|raised) (?:an?|any) (?:complaint|charge|claim|concern)"
    r"|exercised|asserted|given evidence|reported|reports)\b|\bfor (?:having (?:\w+ ){0,2}"
    r"(?:complained|opposed|exercised|asserted|reported|testified|made a|given evidence)|complaining"
    r"|giving evidence|(?:making|raising|bringing|reporting) an? (?:complaint|concern|claim|breach))"
    r"|(?:reaction to|result of) a complaint",
    "accommodation": r"reasonabl\w (?:accommodat|adjust|modif)|\baccommodate\b|(?:an|effective) accommodation"
    r"|accessib(?:ility|le (?:to and usable|route|design|format)|le (?:to|by|for) (?:\w+ ){0,4}(?:disab|handicap|wheel))"
    r"|(?:make|making) (?:\w+ )?adjustments|auxiliary aid|undue hardship|medical (?:exam|inquir)|express milk"
    r"|(?:guide|assistance|service) (?:dog|animal)|applicant.s health|health of the applicant",
    "equal pay": r"equal (?:pay|work|value|remuneration|wage)|pay gap|same (?:pay|work)|wage differential|unequal"
    r"|equality (?:clause|rule)",
    "bias": r"\bbias|impact ratio|algorithmic discrim|fairness (?:across|metric|test)|(?:are|be|sufficiently) representative"
    r"|impact assessment.*(?:algorithm|artificial|\bai\b)|(?:algorithm|artificial|\bai\b).*impact assessment",
    "equality": r"equal(?:ity)?\b(?! to)|treated equally|without (?:any )?distinction"
    r"|same rights|identical (?:pay|remuneration)|motivating factor",
}
_MOODS = {
    "forbids": r"(?:shall|must|may|will|should|we do|can) ?(?:not|never)\b(?!(?:,[^.;]{0,160}?,)? (?:apply(?! (?:an?|any|diff))|be (?:an? )?(?:unlawful|constru"
    r"|deemed|consider|regarded|requir)|constitute|include|prevent|preclude|prohibit|affect|limit|extend|cover|contravene"
    r"|matter|fail to meet|relieve|exempt|invalidate))|(?:^|[,—:] )(?:no|nobody|neither)\b.{0,200}?\b(?:shall|may|must|will|can)\b|shall (?:be|suffer) no"
    r"|(?:is|are|be) (?:strictly )?(?:prohibited|forbidden)|\bprohibits?\b(?! an? )",
    "outlaws": r"(?<!not )\b(?:is|be) (?!not )(?:an? )?(?:unlawful|illegal|(?:\w+ ){0,2}(?:discriminatory|unfair|prohibited) "
    r"(?:\w+ )?practice|(?:civil rights )?violation for)",
    "extends": r"discriminat[^.;]{0,70}\b(?<!not )(?:includes?|extends to)\b|\b(?<!who )(?<!that )(?:discriminates|harasses|victimi[sz]es)\b"
    r"|(?:deemed|regarded|count|constitutes?)(?: to be| as)?(?: a form of)? discrimination|discrimination (?:shall be "
    r"taken to )?occurs?|duty to make|unlawful \w+ practice (?:[\w ]{0,40})is established",
    "requires": r"\b(?:shall|must|should|will|required to|requirement (?:is|to))\b(?! not)|\bmay\b.{0,60}\bonly (?:after|if|when)",
    "entitles": r"\bright to\b|\bentitled\b|\b(?:are|is|be) equal\b|guarantee|equal rights",
    "permits": r"\bmay\b(?! not)",
    "excepts": r"(?:^|[,—:] )nothing\b|\bnot (?:be )?(?:an? )?(?:unlawful|discriminat(?:ion|ory)|violation|required|liable"
    r"|subject to|inconsistent)|\bnot (?:apply(?! (?:an?|any|diff))|constitute|prevent|preclude|prohibit|affect|limit|extend|cover|contravene|include"
    r"|be (?:constru|deemed|consider|regarded))|\bdoes not\b|need not"
    r"|\bdefen[cs]e\b|\b(?:is|are|be) exempt|without prejudice|is lawful|has no effect",
    "defines": r"\bmeans\b(?! (?:of|to|that)\b)|[\"”’'] (?:\w+ ){0,2}(?:includes?|mean)\b|(?:same|ha(?:s|ve) the) meaning|\bthe terms? [\"“‘']"
    r"|a reference to|(?:characteristics|grounds|traits|classes|attributes)(?: \w+){0,4} are\b|are (?:the )?protected char",
}
_SIGNS = {
    "wrong as verb": r"\b(?:discriminate|victimi[sz]e|retaliate|segregate|(?:be|not|or) discriminated against)\b"
    r"|\b(?:without|free from|be no|subject(?:ed)? to) (?:\w+ ){0,4}(?:discrimination|distinction|harassment)",
    "equals": r"\b(?:are|is|be|born)(?: \w+){0,3} equal\b(?! to)|equal(?:ity)?\b.{0,40}before the law|equal protection"
    r"|(?:equal|same|identical) (?:rights|pay|remuneration|wages?)\b",
    "act alone": r"^(?:to (?!an?\b|the\b|this\b|that\b)|a (?:refusal|failure) to|(?:not )?\w{4,}ing (?:or|to|an?|any)\b)",
    "nuisance": r"\bannoy|\boppress|\bdebt|\bhunt|\bcapture|\bwildlife|\bcommerce|\btax|\btariff|\brates\b|\bimport",
    "construing": r"\b(?:deemed|presumed|construed|interpreted)\b|be (?:treated|regarded|read|considered) as\b|for greater "
    r"certainty|avoidance of doubt|(?:shall|to) appl(?:y|ies)\b(?! (?:an?|any)\b)|applies (?:to|in|where|if)|has effect",
    "justifying": r"bona fide|genuine|justif|legitimate aim|proportionate|special (?:provision|program|measure)"
    r"|positive action|affirmative action",
    "recital": r"^(?:whereas|recognizing|recognising|considering|recalling)\b|\bfinds that\b|purposes? of this \w+ (?:is|are)",
    "causal": r"because|on (?:the |any )?(?:basis|grounds?|account)|by reason|based (?:up)?on|for being|without regard"
    r"|regardless of|irrespective of",
    "proceedings": r"complain(?:t|ant)|\bcharge\b|\bcourt|tribunal|civil action|proceeding|respondent|damages|penalt"
    r"|remed(?:y|ies)|investigat|alleg|hearing|concilia|burden of proof|jurisdiction|\bclaim|judgment|back pay|defendant",
    "administration": r"regulations|report to|\bgrants\b|\bfunds\b|\bstud(?:y|ies)\b|purpose of this|policy of|\bfinds\b"
    r"|\bcited\b|\bbod(?:y|ies) (?:for|to)|guidelines",
    "practice as topic": r"(?:alleg\w+|engag\w+ in|that|of|by|such|eliminate|prevent) (?:an? |the |any |such )?"
    r"(?:discriminatory|unlawful) (?:\w+ )?practice",
}
_OFFICIAL = re.compile(
    r"\b(?:commission(?:er)?|secretary|minister|attorney general|court|tribunal|judge|director|governor|president|bureau"
    r"|board|panel|parliament|congress|regulations|ombudsman)\b(?:(?!\b(?:no|any|an?|every)\b)[^;—]){0,60}?"
    r"\b(?:shall|may|must)\b"
)
_LONGEST_SUBJECT = 250
_TOPIC_PATTERNS, _MOOD_PATTERNS, _SIGN_PATTERNS = (
    {name: re.compile(pattern) for name, pattern in patterns.items()} for patterns in (_TOPICS, _MOODS, _SIGNS)
)


@dataclass(frozen=True)
class Cues:
    topics: frozenset[str]
    attributes: int
    """How many protected attributes it names."""
    moods: frozenset[str]
    main_mood: str | None
    """The first, which is that of the main clause more often than a later one is."""
    signs: frozenset[str]

    @property
    def on_topic(self) -> bool:
        return bool(self.topics or self.attributes)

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
        bans = self.main_mood in ("forbids", "outlaws") or "extends" in self.moods
        binds = self.main_mood in ("requires", "entitles") and "official" not in self.signs
        on_a_ground = "causal" in self.signs and bool(self.attributes or "ground" in self.topics)
        wrong = on_a_ground or bool(self.topics & {"discrimination", "harassment", "retaliation"})
        owed = bool(self.topics & {"accommodation", "equal pay", "bias", "equality"})
        return [
            float(value)
            for value in (
                *(name in self.topics for name in _TOPICS),
                *(name in self.moods for name in _MOODS),
                *(name == self.main_mood for name in (*_MOODS, None)),
                *(name in self.signs for name in (*_SIGNS, "official")),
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
                binds and owed,
                binds and wrong,
                "proceedings" in self.signs and "retaliation" not in self.topics,
            )
        ]


def gist(text: str) -> str:
    """In lower case, without item numbers, cross-references and opening reservations, which only blur its meaning."""
    text = _NUMBERS.sub("", _REFERENCE.sub(r"\1", text.lower()))
    preamble = _PREAMBLE.match(text)
    return text[preamble.end() :] if preamble else text


@lru_cache(maxsize=20_000)
def read_cues(text: str) -> Cues:
    text = gist(text[:4000])
    moods = {name: found.start() for name, pattern in _MOOD_PATTERNS.items() if (found := pattern.search(text))}
    # At "shall be unlawful" and "shall not apply" a plainer mood starts too, a little earlier.
    main = min(moods, key=lambda name: moods[name] + 12 * (name in ("requires", "permits")), default=None)
    if "extends" in moods and (main == "requires" or (main == "defines" and " means" not in text)):
        main = "extends"  # "Harassment shall be deemed discrimination" forbids it, in the form of a definition.
    official = _OFFICIAL.search(text)
    is_official = official and main and official.start() <= min(moods[main], _LONGEST_SUBJECT)
    signs = {name for name, pattern in _SIGN_PATTERNS.items() if pattern.search(text)}
    if main == "extends":
        signs.discard("construing")
    return Cues(
        topics=frozenset(name for name, pattern in _TOPIC_PATTERNS.items() if pattern.search(text)),
        attributes=len(shipped_vocabulary().attributes.named_in(text)),
        moods=frozenset(moods),
        main_mood=main,
        signs=frozenset(signs | ({"official"} if is_official else set())),
    )
