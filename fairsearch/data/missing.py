"""Which values mean that there is no value, and what to say where that is in doubt."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from fairsearch.config.data import Attribute
from fairsearch.errors import InputError, counted, listed
from fairsearch.notices import warn
from fairsearch.tables.cells import Cells
from fairsearch.tables.numbers import parse_number
from fairsearch.tables.table import plain_name, words_of
from fairsearch.tables.values import MARKS, key_of

MISSING = {"", "none", *MARKS}
"""In a sensitive column. As a label, `none` is usually a class."""

_ANSWER = r"(say|answer|respond|disclose|state|specify|report|share|tell|(self )?identify)"
_NO_ANSWER = re.compile(
    rf"(i )?((would |'d )?(prefer(s|red)?|rather|choose|chose) not( to)?|(do not|don'?t) (wish|want) to) {_ANSWER}"
    rf"|(i |patient )?(declined?|refused?)( to {_ANSWER})?|refusal|withheld|skipped|(do not|don'?t) know|unk"
    r"|(not |un)(specified|stated|reported|recorded|disclosed|answered|known|available)|missing|undefined"
    r"|not (given|provided|collected|asked|applicable)|no (answer|response|data)|did not (answer|respond|disclose)"
)
_NUMERIC_CODE = re.compile(r"-[1-9]|-?9+[789]")

_EVERYONE_HAS = {"gender", "sex", "age", "race", "ethnicity", "dialect"}
_SOME_HAVE_NONE = {
    *("disability", "disabilities", "disabled", "impairment", "condition", "conditions", "illness", "diagnosis"),
    *("religion", "religious", "faith", "belief", "denomination", "affiliation", "party", "union", "caste"),
    *("veteran", "military", "insurance", "education", "qualification", "degree", "children", "dependents"),
    *("dependants", "conviction", "convictions", "benefits", "accommodation", "minority"),
}
_FEW_ROWS = 10


def is_label_mark(text: str) -> bool:
    """Whether a label may mean that the row has none."""
    return key_of(text) in MARKS or key_of(text) == "-1"


def is_no_answer(text: str) -> bool:
    """Whether a sensitive value is a usual spelling of no answer, or several, as in `Don't know/Refused`."""
    if key_of(text) in MISSING:
        return True
    words = plain_name(text).replace("’", "'").replace("i'd", "i would")
    return all(_NO_ANSWER.fullmatch(part.strip(" .()[]<>")) for part in re.split(r"/|,| or ", words))


def blank_unknown(texts: Cells, attribute: Attribute, named: Collection[str]) -> Cells:
    """With blanks for what is no group. The keys in `named` are groups however they are spelt."""
    missing = set(map(key_of, attribute.missing))
    unknown = Counter(
        {
            text: size
            for text, size in texts.sizes().items()
            if key_of(text) in missing or (key_of(text) not in named and is_no_answer(text))
        }
    )
    if unknown:
        spelt = listed(repr(text) if text else "blank" for text in unknown)
        in_doubt = _none_is_open(attribute, named) and "none" in map(key_of, unknown)
        advice = " If 'none' is a group, list the groups with --groups, or `groups:` in a search file." * in_doubt
        warn(f"In {attribute.column!r}, the group of {counted(unknown.total(), 'row')} is unknown ({spelt}).{advice}")
    return texts.map(lambda text: "" if text in unknown else text)


def ask_about_none(texts: Cells, attribute: Attribute, named: Collection[str], source: str) -> None:
    """`none` is how Python writes a missing value, and also the largest group by disability or religion."""
    if others := groups_beside_none(texts, attribute, named):
        groups = ",".join(["none", *map(key_of, others[:8]), *["..."] * (len(others) > 8)])
        size = texts.map(key_of).sizes()["none"]
        raise InputError(
            f"{source}: {attribute.column!r} is 'none' in {counted(size, 'row')}, which may be a group or "
            f"mean unknown. For a group, give --groups '{groups}'; for unknown, --missing none. In a search file, "
            f"write sensitive: {{column: {attribute.column}, groups: [{groups}]}}, or missing: none in place of groups."
        )


def groups_beside_none(texts: Sequence[str], attribute: Attribute, named: Collection[str] = ()) -> list[str]:
    """The column's other groups, if it is in doubt whether `none` is one."""
    cells = Cells.of(texts)
    sizes = cells.map(key_of).sizes()
    if sizes["none"] < _FEW_ROWS or words_of(attribute.column) & _EVERYONE_HAS or not _none_is_open(attribute, named):
        return []
    spelt = {key_of(text): text for text in cells.texts}
    others = [key for key in sizes if not is_no_answer(key) and key not in map(key_of, attribute.missing)]
    in_doubt = some_have_none(attribute.column) or all(sizes["none"] >= sizes[key] for key in others)
    return [spelt[key] for key in others] if in_doubt else []


def some_have_none(column: str) -> bool:
    """Whether the column is named for something that many people lack, such as a disability."""
    return bool(words_of(column) & _SOME_HAVE_NONE)


def warn_of_codes(texts: Cells, attribute: Attribute, named: Collection[str]) -> None:
    """Surveys write no answer as a number outside the range of the real ones."""
    if attribute.groups and not attribute.bins:
        return
    keys = set(map(key_of, texts.texts)) - {""}
    codes = {key for key in keys if _NUMERIC_CODE.fullmatch(key) and key not in named}
    numbers = [number for key in keys - codes if (number := parse_number(key)) is not None]
    # -9 to -1 may themselves be a scale, and 97 to 99 the end of one.
    low, high = min(numbers, default=0), max(numbers, default=0)
    apart = sorted((key for key in codes if int(key) < 0 <= low or int(key) > high + 5), key=int)
    if apart and len(keys) - len(apart) >= 2:
        warn(
            f"In {attribute.column!r}, {listed(apart)} may be a code for no answer, but is read as a value. If it is "
            f"such a code, give --missing={apart[0]}, or `missing:` in a search file."
        )


def _none_is_open(attribute: Attribute, named: Collection[str]) -> bool:
    return not (attribute.groups or attribute.bins or "none" in named or "none" in map(key_of, attribute.missing))
