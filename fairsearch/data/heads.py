"""The outputs of a user's own classifier, in the terms of a table's labels."""

from fairsearch.data.labels import LabelColumn, TagColumn
from fairsearch.encoders.heads import Head
from fairsearch.errors import listed
from fairsearch.notices import warn
from fairsearch.tables.values import MARKS, key_of, number_meant


def names_in_column(head: Head, column: LabelColumn) -> list[str]:
    """Its own names, unless the column has none of them and numbers its labels from 0, as the outputs are numbered."""
    cells = column.tags if isinstance(column, TagColumn) else column.required[column.name]
    labels, codes = set(map(key_of, cells)) - {"", "-1", *MARKS}, column.rows.names_of_codes(column.name)
    if not head.names or not labels or labels & set(map(key_of, head.names)):
        return list(head.names)
    if len(codes) != len(head.names):
        if not set(map(number_meant, labels)) <= set(range(len(head.names))):
            return list(head.names)
        spellings = {number_meant(cell): cell for cell in sorted(set(cells))}
        codes = [spellings.get(code, str(code)) for code in range(len(head.names))]
    if head.is_named:
        pairs = listed(f"{name} as {code}" for name, code in zip(head.names, codes, strict=True))
        warn(f"{column.name!r} has none of the model's labels, so they are matched by their order: {pairs}.")
    return codes
