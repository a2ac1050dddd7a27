"""A list of grounds read as a list, so that the members that no vocabulary knows are kept in their own words."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache

GROUND = r"ground|characteristic|trait|class|attribute|basis|base|categor(?:y|ie)|status|group"
Named = Callable[[str], Sequence[str]]
"""From a phrase to the attributes that the vocabulary finds in it."""

_OPENS = re.compile(
    r"\b(?:(?P<causal>because of|on (?:the )?(?:basis|grounds?|account)(?: only| solely)? of|"
    r"by reason(?: only| solely)? of|based (?:\w+ly )?(?:up)?on)|(?P<listing>(?:regardless|irrespective) of|"
    r"without regard to|such as|namely|including|includes?|are|means)|of|to|by|for|about)\b[ ,:;—–-]*"
)
_ITEM_END = re.compile(r"(?:,? which (?:means|includes) .*?)?[:;](?= (?:or |and )?\(\w+\) )")
_ASIDE = re.compile(r"\s*\([^()]*\)|\b(?:actual|real) or (?:perceived|presumed|imputed):? ")
_ENDS_SENTENCE = (
    r"[.:—–]|\b(?:shall|must|may|will|because|unless|except|if|when|where|while|on the (?:basis|grounds?))\b"
)
_ENDS_PHRASE = re.compile(
    rf"{_ENDS_SENTENCE}|(?<=\w) and (?:the|an?) |(?:^| )(?:to|in|with|for|by|from|against|as|at|on|under|"
    r"who|which|that|than|is|are|be|of (?:an?|any|the|such|that|this)|of$)(?![\w-])"
)
_OR = re.compile(r"(?:^| )(?:and/or|and|or|nor)(?: |$)")
_OWNER = re.compile(r"^(?:(?:\w+ ){0,3}\w+(?:['’]s|s['’])|his or her|his|her|their|its|your) ")
_ARTICLE = re.compile(r"^(?:an?|the) ")
_NO_GROUND = re.compile(
    r"\b(?:other\w*|any|such|similar|these|those|this|one|more|both|all|them|an?|the|not|etc|including|(?!family)\w+ly)\b|"
    rf"discriminat|harass|retaliat|^(?:\w+(?:ed|ory) )?(?:{GROUND})(?:e?s)?$|[\d\"“”]"
)
_ADJECTIVE = re.compile(r"\w+(?:al|ic|ous|ed|ive|ary)")
_MOST_WORDS, _MOST_MEMBERS = 6, 60
_LOOK_AHEAD = 3
"""So many unknown members may follow an "or" in the middle of a list."""


def unknown_members(text: str, named: Named, *, is_ban: bool) -> list[str]:
    """A list is one of grounds if it names two. After "because of", one is enough, and in a ban none is needed."""
    text, named = _ASIDE.sub("", _ITEM_END.sub(";", text.lower())), cache(named)
    found: list[str] = []
    end = 0
    for opening in _OPENS.finditer(text):
        parts = [part.strip() for part in re.split(r"[,;]", text[opening.end() :], maxsplit=_MOST_MEMBERS)]
        parts[0] = _OWNER.sub("", parts[0])
        if opening.end() < end or not (opening["causal"] or opening["listing"] or named(_head(parts[0]))):
            continue
        members = _members(parts, named, is_aside=bool(opening["causal"]) and text.endswith(", ", 0, opening.start()))
        known = {name for member in members for name in named(member)}
        if len(known) >= 2 or (opening["causal"] and (known or (is_ban and not _ARTICLE.match(parts[0])))):
            end = opening.end() + len(", ".join(members))
            for index, member in enumerate(members, 1):
                found += _unknown(member, named, is_last=index == len(members))
    return list(dict.fromkeys(found))


def _head(part: str) -> str:
    """The words with which it starts, as far as they are one phrase."""
    return _ENDS_PHRASE.split(part, maxsplit=1)[0].strip()


def _members(parts: list[str], named: Named, *, is_aside: bool) -> list[str]:
    """Those of the parts between commas that belong to the list. It ends with the last that holds an "or"."""
    members: list[str] = []
    closed = 0
    for index, part in enumerate(parts):
        head = _head(part)
        # A known ground may be longer than a phrase: "proficiency in English".
        longer = " ".join(re.split(_ENDS_SENTENCE, part)[0].split()[: 3 * _MOST_WORDS])
        is_long = len(named(" ".join(longer.split()[: len(head.split()) + 4]))) > len(named(head))
        member, has_or = longer if is_long else head, bool(_OR.search(head))
        # After its "or", a list goes on only to a known member, or through a second list to another "or".
        is_over = closed and not named(member) and not has_or <= index - closed <= _LOOK_AHEAD
        if is_over or not _OR.sub("", head):
            break
        members.append(member)
        if named(member) if closed and (is_aside or not has_or) else has_or:
            closed = len(members)
        is_followed = any(named(_head(each)) for each in parts[index + 1 : index + 3])
        if member != part and (re.search(_ENDS_SENTENCE, part) or not is_followed):
            break
    known = [index for index, member in enumerate(members, 1) if named(member)]
    # In "shall not, because of sex, demote or dismiss", the comma ended the list.
    if len(known) < 2 and (is_aside or not closed):
        return members[: max(known, default=1)]
    return members[: closed or (len(members) if len(known) > 2 else known[-1])]


def _unknown(member: str, named: Named, *, is_last: bool) -> Iterator[str]:
    alternatives = [_ARTICLE.sub("", _OWNER.sub("", each)) for each in _OR.split(member) if each]
    for index, each in enumerate(alternatives):
        # Two alternatives may share a word: "physical or mental disability", "political belief or activity".
        shares_next = index + 1 < len(alternatives) and _ADJECTIVE.fullmatch(each)
        shares_previous = index and " " in alternatives[index - 1] and " " not in each and not is_last
        is_phrase = each == _head(each) and len(each.split()) <= _MOST_WORDS and not _NO_GROUND.search(each)
        if is_phrase and not (shares_next or shares_previous or named(each)):
            yield each
