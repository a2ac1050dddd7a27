"""Which protected attributes a table's column holds, by its name."""

import re

from fairsearch.policies.duties.vocabulary import shipped_vocabulary

# How tables name an attribute, where statutes do not.
_COLUMN_NAMES = {
    "age": r"dob|birth ?(?:date|year|day)|(?:date|year) of birth|yob",
    "national origin": r"birth (?:country|place)|native country",
    "familial status": r"children|dependents|dependants|parent",
    "sexual orientation": r"orientation",
    "nationality": r"citizen",
}
# Tables seldom tell these apart, so a column of one is the nearest that they have to the other.
_STANDS_FOR = {"race": ("ethnicity",), "ethnicity": ("race",), "nationality": ("national origin",)}
_AROUND_A_NAME = set(
    "applicant customer user patient author employee candidate borrower tenant student respondent person self reported "
    "is has group band bracket range bucket bin category cat code id flag status type label years in of or and".split()
)


def held_by(column: str, protected: list[str]) -> list[str]:
    """`applicant_age` and `AgeGroup` hold age; `account_age` does not."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower())
    terms = shipped_vocabulary().attributes

    def named(text: str) -> list[str]:
        own = [name for name in protected if name == text]
        usual = [name for name, pattern in _COLUMN_NAMES.items() if re.fullmatch(pattern, text)]
        return own + usual + terms.meant_by(text)

    core = [word for word in words if word not in _AROUND_A_NAME]
    names = named(" ".join(words)) or named(" ".join(core)) or named(" ".join([*core, "status"]))
    if not names and all(map(named, core)):  # race_ethnicity
        names = [name for word in core for name in named(word)]
    names += [other for name in names for other in _STANDS_FOR.get(name, ())]
    return [name for name in protected if name in names]
