"""As much English grammar as a swap needs: what a word is doing in its sentence, and what changes along with it."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DETERMINERS = _words(
    "a an the this that every each any no one another some my your his her our their which what typical average single"
)
_NOT_NOUNS = (_DETERMINERS - _words("every one typical average single")) | _words("""
    about above across after again against ago all alone along already also always am among and anymore anything anyway
    anywhere apart are around as at away be because been before behind being below between both but by can cannot could
    did do does down during either enough even ever everything for forever from had has have he here herself him himself
    how i if in inside instead into is isn it just like may me might more much must never nor not nothing now of off on
    once onto or out outside over she should since so some something soon still than them then there these they those
    though through to today together tomorrow tonight too toward towards twice under unless until up upon us very via
    was we well were when where whether while who whom whose why will with within without would yesterday yet you
    comes deserves doesn feel feels gets go goes know knows makes needs said says thinks wants went won
""")
_TAKE_AN_OBJECT = _words("let lets letting give gives gave given giving call calls")
_PEOPLE = _words("""
    person people persons peoples ppl folk folks man men woman women boy boys girl girls guy guys dude dudes lady ladies
    gentleman gentlemen male males female females child children kid kids baby babies teen teens teenager teenagers
    youth youths adult adults family families couple couples parent parents mother mothers father fathers mom moms dad
    dads son sons daughter daughters brother brothers sister sisters wife wives husband husbands girlfriend boyfriend
    friend friends neighbor neighbors neighbour neighbours colleague colleagues coworker coworkers community communities
    population populations minority minorities race races individual individuals citizen citizens resident residents
    immigrant immigrants migrant migrants refugee refugees student students worker workers employee employees applicant
    applicants candidate candidates customer customers client clients tenant tenants patient patients voter voters
    doctor doctors nurse nurses teacher teachers engineer engineers lawyer lawyers driver drivers manager managers boss
    owner owners leader leaders president politician politicians actor actors actress writer writers author artist
    artists athlete athletes player players soldier soldiers officer officers cop cops suspect suspects victim victims
    chick chicks descent heritage ancestry origin americans muslims jews christians
""")
_SUBJECTS = _PEOPLE | _words("i you u he she we they who")
_BE = _words("am is are was were m s re be been isn aren wasn weren ain")
_IS_SOMEONE = _words("being im youre ur hes shes theyre")
_FILLERS = _words("t not also openly all both so too very really half proudly")
_PLACES = _words("st saint san santa lake fort mount port")
_TITLES = _words("mr ms")
_PRONOUNS = _words("his her")

GENDERED = re.compile(r"\b(?:s?he|him|his|hers?|(?:him|her)self|mrs?|ms|(?:wo)?man|boy|girl)\b", re.IGNORECASE)
_WORD = re.compile(r"\w+")
_NEXT = re.compile(r"\s+[\"“$#]?(\w+)(-?)")
_ARTICLE = re.compile(r"\b(an?)(\s+)$", re.IGNORECASE)
_POSSESSIVE = re.compile(r"(['’])(s?)(?!\w)", re.IGNORECASE)
_VOWEL_SOUND = re.compile(r"(?!eu|uk|uni|uy|uga)[aeiou]|lgb", re.IGNORECASE)
_REACH = 40


class Place:
    """Where a word stands in a text."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self.text, self.word = text, text[start:end]
        self.before = _WORD.findall(text[max(0, start - _REACH) : start].lower())
        self.previous = self.before[-1] if self.before else ""
        following = _NEXT.match(text, end)
        self.next, self.hyphen = (following[1].lower(), following[2]) if following else ("", "")
        self.joined = text.startswith("-", end)

    def is_noun(self) -> bool:
        """As in "a Muslim is" and "I saw her", and not in "a Muslim doctor" or "her book"."""
        last = not self.next or (self.next in _NOT_NOUNS and not self.hyphen)
        if self.word.lower() in _PRONOUNS:
            return last or (self.word.lower() == "her" and self.previous in _TAKE_AN_OBJECT)
        return self.has_determiner() and not self.joined and (last or self.next.endswith("ed"))

    def has_determiner(self) -> bool:
        return self.previous in _DETERMINERS

    def describes_person(self) -> bool:
        """As in "black women" and "she is black", and not in "black coffee" or "the coffee is black"."""
        if self.next in _PEOPLE:
            return True
        if self.joined or (self.next and self.next not in _NOT_NOUNS) or self.next in ("to", "up", "out", "enough"):
            return False
        *_, subject, verb = "", "", *(word for word in self.before if word not in _FILLERS)
        return verb in _IS_SOMEONE or (verb in _BE and subject in _SUBJECTS)

    def is_no_person(self) -> bool:
        """As in "St Mary" and "an MS in nursing"."""
        abbreviation = self.word.lower() in _TITLES and not self.word.istitle()
        in_one_case = abbreviation and (self.text.isupper() or self.text.islower())
        return (abbreviation and (not in_one_case or self.next in _NOT_NOUNS)) or (
            self.previous in _PLACES and self.word.istitle()
        )


def with_article(before: str, word: str) -> str:
    """The text `before` a word, with a closing "a" or "an" made to fit it."""
    if not (found := _ARTICLE.search(before, max(0, len(before) - _REACH))):
        return before
    n = "" if not _VOWEL_SOUND.match(word) else "N" if word.isupper() and found[1].isupper() else "n"
    return before[: found.start() + 1] + n + found[2]


def possessive(text: str, end: int, old: str, new: str) -> tuple[str, int]:
    """The ending that `new` takes in place of `old`, as from "women's" to "Muslims'", and where the text goes on."""
    found, plural = _POSSESSIVE.match(text, end), old[-1] in "sS"
    if not found or plural == (new[-1] in "sS") or plural == bool(found[2]):
        return "", end
    return found[1] + ("" if not plural else "S" if new.isupper() else "s"), found.end()
