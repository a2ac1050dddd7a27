"""What `init --duties` says of a table, and writes into its search file."""

import json

from fairsearch.errors import InputError, listed
from fairsearch.policies.duties.protection import Protection


def check_has_column(protection: Protection, table: str, duties: str) -> None:
    if not protection.columns:
        raise InputError(
            f"{duties} protects {listed(protection.missing, most=30)}, but no column of {table} is named for one of "
            "them. Name the column that holds one with --sensitive."
        )


def duty_findings(protection: Protection) -> list[str]:
    held = [
        f"{column!r} holds {name}, which is protected by {listed(protection.citations[name], most=3)}."
        for column, names in protection.columns.items()
        for name in names
    ]
    lacking = f"Protected, but in no column, so not measured: {listed(protection.missing, most=100)}."
    return held + [lacking] * bool(protection.missing)


def duties_section(protection: Protection) -> str:
    def flow(values: str | list[str]) -> str:
        return json.dumps(values, ensure_ascii=False)

    lines = ["", "duties:  # for the model card: each protected attribute, its columns, and where the law says so"]
    for name, citations in protection.citations.items():
        columns = [column for column, names in protection.columns.items() if name in names]
        lines += [f"  {flow(name)}:", f"    columns: {flow(columns)}", f"    citations: {flow(citations)}"]
    return "\n".join(lines) + "\n"
