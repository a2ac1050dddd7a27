"""Making the leaders again on fresh seeds, to choose among them on those.

It makes no new configuration, so each job and its cost are those of the stage that made the leader.
"""

from fairsearch.search.classify.entries import ClassifyLedger
from fairsearch.search.classify.lineage import FRESH_SEEDS, family_of
from fairsearch.search.classify.selection.ranking import rank, to_confirm
from fairsearch.search.classify.stages.stage import Wanted


def on_fresh_seeds(ledger: ClassifyLedger) -> Wanted:
    """Each leader, with all that it is made of."""
    confirm = ledger.header.settings.search.confirm
    return {
        (id, seed, params["epochs"]): params
        for entry in (to_confirm(rank([ledger])[0]) if confirm.top else ())
        for id, params in family_of(entry.id, ledger.configurations).items()
        for seed in range(FRESH_SEEDS, FRESH_SEEDS + confirm.seeds)
    }
