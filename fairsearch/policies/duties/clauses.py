"""The main clause of an English rule: whom it binds, whether they must or must not, and whether that is to disclose."""

import re
from dataclasses import dataclass
from functools import lru_cache

from fairsearch.policies.duties.cues import Cues, gist, read_cues

ANYONE = "anyone"
MUST, MUST_NOT = "must", "must_not"

_DETERMINER = r"(?:an?|the|any|each|every|all|no|such|that|this|either|neither|its|other)\b"
_OPENER = re.compile(
    r"(?:if|where|when\w*|unless|before|after|in|to|for|(?:up)?on|within|as|at|under|while|however|except|with\w*|"
    r"notwithstanding|subject|not later|no later|during|prior|pursuant|by|from|once|and)\b"
)
_BY = re.compile(rf"\bby ({_DETERMINER}.*)")
_FOR = re.compile(rf"\bfor (?!(?:the )?purposes?\b|any reason\b)((?:{_DETERMINER}|\w+s\b|\w+one\b|\w+ or more).*)")
_MODIFIER = re.compile(
    r"[—–:;(.]| - |,? \b(?:who|whose|whom|that|which|of|in|on|to|for|by|with|without|under|against|at|because|when|"
    r"while|if|subject|also|further|not|is|are|has|have|shall|must|may|will|does|do|acting|controlling|including|"
    rf"(?<=\w{{4}} )\w+(?:ing|ed)(?= (?:{_DETERMINER}|in|by|to|under|on|for|with|pursuant)\b))\b"
)
_EVERYONE = re.compile(
    r"(?:\w+ or more )?(?:persons?|individuals?|one|(?:no|any|every)(?:body|one)|whoever)(?:$|,| or )"
)
_THING = re.compile(
    r"\b(?:\w+(?:ion|ment|ance|ence|ure|ing|ity)|audit|notice|summary|report|plan|polic(?:y|ie)|program|data|record|law|"
    r"term|rule|system|test|rate|tool|model|result|complaint|practice|act|wage|pay|criteri\w+|set|there|it|they|s?he)s?$"
)
_BODY = re.compile(
    r"\b(?:organi[sz]ation|association|institution|corporation|union|commission|department|government|establishment|"
    r"entity|authority|university|undertaking|federation|administration|municipality|management|facility)s?$"
)
_PASSIVE = re.compile(
    r"(?:,.*?,)? ?(?:be|suffer|have (?:the|a) right|receive|enjoy)\b(?! (?:required|obliged|responsible))"
)
_MODAL = re.compile(
    r"\b(?:shall|must|may|will|should|can|(?:is|are) (?:required|obliged) to|do(?:es)?)(?: ?not| never)?\b"
)
_OMITS = re.compile(r"\bto fail to ")
_PAPER = r"(?:notices?|notifications?|summary|statements?|reports?|records?|disclosures?|documentation|register|logs?)"
_DISCLOSES = re.compile(
    r"(?:^|[,:;—] |\band )(?:\w+ly |also |then )?(?:"
    r"publish|post|notify|inform|tell|disclose|display|announce|advise|communicate|record|retain|preserve|"
    r"report (?:to|annually|each|every)|be (?:notified|informed|told|published|posted|disclosed|retained)|"
    r"(?:make|keep|leave|have)\b[^.;]{0,80}\b(?:available|public|posted|online|known)|"
    r"(?:provide|give|send|furnish|submit|file|serve|issue|supply|keep|maintain|update|"
    r"be given|be entitled(?= to an? ))\b"
    rf"[^.;]{{0,60}}?\b(?:{_PAPER}|information|explanation|copy|copies|instructions))\b"
)


@dataclass(frozen=True)
class Clause:
    force: str | None = None
    party: str | None = None
    """None where the sentence leaves that to its context."""
    thing: str = ""
    """The subject, where that is no actor: "a bias audit must…"."""
    discloses: bool = False
    """Whether it is to publish, notify or keep records."""
    is_impersonal: bool = False
    """As in "it is unlawful to…"."""


@lru_cache(maxsize=200_000)
def read_clause(text: str) -> Clause:
    cues, text = read_cues(text), gist(text[:4000])
    force = MUST_NOT if cues.bans else MUST if cues.main_mood in ("requires", "entitles", "extends") else None
    if force is None:
        return Clause()
    before, after = text[: cues.main_at], text[cues.main_at :]
    if cues.main_mood == "outlaws" and re.search(r"\bit (?:\w+ ){0,2}$", before):
        # "It is unlawful for a port to…" names its party before the act, if at all.
        named = _FOR.search(re.split(r"\bto\b", re.sub(r"\b(?:relation|respect|regard) to\b", "", after))[0])
        omitted = _OMITS.search(after)
        discloses = bool(omitted and _DISCLOSES.match(after[omitted.end() :]))
        return Clause(force, _party(named[1]) if named else ANYONE, discloses=discloses, is_impersonal=not named)
    if after.startswith("duty to") and (named := re.search(r"applies to (.*)", after)):
        return Clause(force, _party(named[1]) or None)
    if cues.main_mood == "entitles" and _DISCLOSES.match(f"be {after}"):
        return Clause(force, discloses=True)
    if cues.main_mood == "entitles" or re.match(
        r"(?:is|are|be) (?:\w+ )?(?:prohibited|forbidden|unlawful|violation)(?! from)", after
    ):
        return Clause(force, ANYONE)
    # "No port may…" holds its subject inside the cue.
    modal = (
        _MODAL.search(after)
        if not before.strip() or re.match(r"\W*(?:no|nobody|neither)\b", after)
        else _MODAL.match(after)
    )
    subject = _party(_subject(before + after[: modal.start()] if modal else before))
    predicate = after[modal.end() :] if modal else ""
    thing = subject if _THING.search(subject) and not _BODY.search(subject) else ""
    if thing and re.match(r"will (?!(?:\w+ly )?be )", after) and force == MUST:
        return Clause()  # "Complaints will lead to…" foretells.
    is_paper = bool(re.search(rf"\b{_PAPER}$", thing))
    discloses = force == MUST and (is_paper or bool(_DISCLOSES.search(predicate.lstrip()[:200])))
    if _PASSIVE.match(predicate):
        agent = _BY.search(predicate[:80])
        actor = _party(agent[1]) if agent else ""
        return Clause(
            force, actor if actor and not _THING.search(actor) else ANYONE if cues.bans else None, "", discloses
        )
    return Clause(force, None if thing or not subject or '"' in subject else subject, thing, discloses)


def settled(text: str) -> bool | None:
    """Whether it is a duty, where the form of the sentence leaves no doubt."""
    cues = read_cues(text)
    if text.endswith("?") or cues.main_mood == "excepts":
        return False
    if cues.main_mood == "outlaws" and "unlawful practice" in cues.signs:
        return True
    return None if read_clause(text).force or cues.main_mood == "defines" or _is_a_maxim(cues) else False


def party_in_heading(heading: str) -> str | None:
    """A list of unlawful acts may name the party of each in a title: "(2) By an agency"."""
    found = re.search(rf"(?:^|[)>.] )by ({_DETERMINER}[^>]*)$", heading.lower())
    return _party(found[1]) if found else None


def is_party(name: str, party: str) -> bool:
    """Whether `employer` is among "employers or agencies"."""

    def words(text: str) -> str:
        return " ".join(re.sub(r"(?:ies|y|s)$", "", word) for word in re.findall(r"\w+", text.lower()))

    return f" {words(re.sub(f'^{_DETERMINER} ', '', name.lower()))} " in f" {words(party)} "


def _is_a_maxim(cues: Cues) -> bool:
    """Constitutions and lists state duties with no "shall": "Women and men enjoy the same rights"."""
    is_granted = bool(cues.signs & {"equals", "wrong as verb"})
    return is_granted or (
        not cues.main_mood and bool(cues.signs & {"act alone", "causal"} or "equality" in cues.topics)
    )


def _subject(text: str) -> str:
    """Without what opens the sentence, as in "If it rains, a port", or stands between commas before the verb."""
    text = re.sub(r",[^,]*, ?$", "", re.split(r"[—:] (?=\w)", text)[-1].lstrip(", "))
    if not _OPENER.match(text):
        return text
    starts = [each.end() for each in re.finditer(rf", (?:then )?(?={_DETERMINER}|it\b)", text)]
    return text[starts[-1] :] if starts else text.partition(", ")[2]


def _party(phrase: str) -> str:
    """Its head, as in "developer" for "a developer of a system that…"."""
    head = _MODIFIER.split(re.sub(rf"^{_DETERMINER} ", "", phrase.strip()), maxsplit=1)[0]
    head = re.sub(rf"\b{_DETERMINER} ?|\b\w+ly\b(?<!family)", "", head.replace("“", '"'))
    head = re.sub(r"(?:[, ]|\b(?:or|and)\b)+$", "", head.strip())
    return ANYONE if _EVERYONE.match(head) else head
