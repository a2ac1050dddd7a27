"""Finding the fairness policies in documents."""

import logging
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, cast

from fairsearch.api.export import choose
from fairsearch.api.results import Search, load_results
from fairsearch.config.data import DEFAULT_ENCODER
from fairsearch.config.document import Document
from fairsearch.config.overrides import Overrides, apply_overrides, parse_overrides
from fairsearch.errors import InputError, suggest
from fairsearch.policies.documents import find_documents, read_document
from fairsearch.policies.duties.clauses import ANYONE, is_party
from fairsearch.policies.duties.verdicts import read_verdicts
from fairsearch.policies.duties.vocabulary import load_vocabulary
from fairsearch.policies.examples import are_terms, read_examples
from fairsearch.policies.extraction import Extraction, summary_line
from fairsearch.policies.reading.language import MULTILINGUAL_ENCODER
from fairsearch.policies.scorers import SCORERS
from fairsearch.policies.scorers.duties import Duties
from fairsearch.policies.variants import build_scorer
from fairsearch.progress import Progress, silent
from fairsearch.search.policies.winner import scoring_of

log = logging.getLogger(__name__)

_THRESHOLD_FOR_TERMS = 0.4
"""A word's vector lies further from a sentence's than another sentence's does."""
_THRESHOLD_FOR_OWN_KEYWORDS = 0.5
"""One of a user's own keywords is enough, where the shipped ones need two."""


def extract(
    documents: str | Path | Iterable[str | Path],
    *,
    using: Search | None = None,
    scorer: str | None = None,
    like: str | Path | None = None,
    overrides: Overrides = (),
    threshold: float | None = None,
    top: int | None = None,
    reviewed: str | Path | None = None,
    vocabulary: str | Path | None = None,
    party: str | None = None,
    progress: Progress = silent,
) -> Extraction:
    """Score every sentence of the files and folders. A file that cannot be read has a `problem`, and stops no other.

    Args:
        using: A search for policy scorers, whose winner and threshold are taken.
        scorer: Without a search, this scorer at its default threshold: `duties`, or `transformer` for own seeds.
        like: A file of examples, one a line, in place of the seeds: sentences, or words for a scorer of words.
        overrides: The scorer's settings, such as `{"vectors": "glove.txt"}`.
        top: Keep only this many of the hits.
        reviewed: A labelling sheet. A sentence labelled 1 there is a duty, and one labelled 0 is no hit.
        vocabulary: A YAML file with more words for `attributes` and `activities`.
        party: Such as `employer`. Leave out the duties that bind only others, and their exceptions.
    """
    paths = find_documents([documents] if isinstance(documents, str | Path) else documents)
    changes = parse_overrides(overrides)
    if threshold is not None and not -1 <= threshold <= 1:
        raise InputError(f"Scores lie between -1 and 1, so the threshold cannot be {threshold:g}.")
    if using is None:
        params = _params(scorer or _default_scorer(like, changes), like, changes)
    elif scorer or like or changes:
        raise InputError(
            "--using takes the scorer and its seeds from the search; leave --scorer, --like and --set out."
        )
    else:
        results = load_results(using)
        if results.task != "policies":
            raise InputError(f"{results.name} searched for classifiers; --using needs a search with task: policies.")
        params = (winner := choose(results)).params
    by_topic = bool(like) and scorer is None and are_terms(params["seeds"])
    if by_topic:
        params["threshold"] = _THRESHOLD_FOR_TERMS
    words = load_vocabulary(Path(vocabulary) if vocabulary else None, progress)
    read = []
    for path in paths:
        read.append(read_document(path))
        if len(paths) > 1:
            progress("Reading", len(read), len(paths))

    def score(sentences: Any) -> Any:
        if using is None:  # A scorer that trains has only these documents to learn from.
            return build_scorer(params, lambda: sentences, progress).score(sentences)
        return scoring_of(results, winner, progress)(sentences)

    def judge(sentences: Any) -> Any:
        return cast(Duties, build_scorer(params, list, progress)).judge(sentences)

    found = Extraction.of(
        read,
        score,
        params if threshold is None else params | {"threshold": threshold},
        top,
        judge=judge if params["scorer"] == "duties" else None,
        vocabulary=words,
        by_topic=by_topic,
        review=partial(read_verdicts, Path(reviewed)) if reviewed else None,
    )
    found = found if party is None else _of_party(found, party)
    used = [str(value) for key, value in found.params.items() if key in ("model", "vectors", "tagger") and value]
    log.info(
        "Scored with %s%s, at the threshold %.3g.",
        params["scorer"],
        f" ({', '.join(used)})" if used else "",
        found.params["threshold"],
    )
    for summary in found.summaries():
        log.log(logging.WARNING if summary["problem"] else logging.INFO, "%s", summary_line(summary))
        if not summary["english"] and params.get("model", DEFAULT_ENCODER) == DEFAULT_ENCODER:
            log.warning(
                "%s is not in English, so its duties are missed. For a multilingual encoder, use --set model=%s",
                summary["file"],
                MULTILINGUAL_ENCODER,
            )
        elif not summary["english"]:
            log.warning("%s is not in English, so its attributes are named only with a --vocabulary.", summary["file"])
    return found


def _of_party(found: Extraction, party: str) -> Extraction:
    parties = list(dict.fromkeys(duty.party for duty in found.binding if duty.party and duty.party != ANYONE))
    others = [each for each in parties if not is_party(party, each)]
    kept = found.of_party(party)
    if others == parties:
        problem = f"No duty names the party {party!r}." + f" They name: {'; '.join(parties[:20])}." * bool(parties)
        if parties and not kept.binding:
            raise InputError(problem)
        log.warning("%s Only those that bind anyone, or name no party, are listed.", problem)
    elif others:
        log.info("Left out, as they bind others: the duties of %s.", "; ".join(others[:20]))
    return kept


def _default_scorer(like: str | Path | None, changes: dict[str, Any]) -> str:
    if like or "seeds" in changes:  # The others know about fairness, and would pull against seeds about other things.
        return "transformer"
    return "blend" if {"keywords", "keyword_weight"} & changes.keys() else "duties"


def _params(name: str, like: str | Path | None, changes: dict[str, Any]) -> dict[str, Any]:
    if name not in SCORERS:
        hint = (
            "It learns from labels, so take it from a search with --using."
            if name == "combined"
            else suggest(name, SCORERS.names())
        )
        raise InputError(f"--scorer cannot be {name!r}. {hint}")
    if "threshold" in changes:
        raise InputError("The threshold is no setting of the scorer; give it with --threshold.")
    if name == "blend" and (like or "seeds" in changes) and not {"keywords", "keyword_weight"} & changes.keys():
        log.warning("blend keeps its keywords, which are about fairness. For other rules, set keywords too.")
    kind = SCORERS[name]
    document = Document(
        name, {} if like is None else {"seeds": read_examples(Path(like), sentences=kind.seeds_are_sentences)}
    )
    apply_overrides(document, changes)
    threshold = _THRESHOLD_FOR_OWN_KEYWORDS if name == "keyword" and (like or "seeds" in changes) else kind.threshold
    return {"scorer": name, **document.check(kind.settings_class).resolved().model_dump(), "threshold": threshold}
