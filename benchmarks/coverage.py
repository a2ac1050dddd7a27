"""How often the interval for fairness holds the truth, in simulated tables whose true gap is known.

python -m benchmarks.coverage
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from fairsearch.metrics.counts import HITS, PREDICTED, ROWS
from fairsearch.metrics.estimates import estimate
from fairsearch.metrics.intervals import bootstrap, difference
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.rows import Rows

FAIRNESS = ("tpr_gap", "fpr_gap", "equalised_odds", "demographic_parity", "impact_ratio")
SHAPES = ("scattered", "one behind", "two camps", "ladder", "few classes", "rarest cell")
"""How the groups truly differ."""
ALIKE = 0.3


@dataclass(frozen=True)
class World:
    """A model and a population."""

    measures: Measures
    sizes: np.ndarray
    """[groups, classes]: the rows that a table has, on average."""
    confusion: np.ndarray
    """[groups, label, prediction]: the chance of each prediction."""

    @property
    def fairness(self) -> float:
        return float(self.measures.point(1000 * counts_of(self.sizes[..., None] * self.confusion))[1])

    def table(self, rng: np.random.Generator) -> np.ndarray:
        """[groups, label, prediction]: rows drawn from the population."""
        chances = (self.sizes[..., None] * self.confusion / self.sizes.sum()).ravel()
        return rng.multinomial(int(self.sizes.sum()), chances).reshape(self.confusion.shape)


def counts_of(confusion: np.ndarray) -> np.ndarray:
    counts = np.zeros((*confusion.shape[:-3], 3, confusion.shape[-3] + 1, confusion.shape[-1]))
    counts[..., ROWS, :-1, :], counts[..., PREDICTED, :-1, :] = confusion.sum(-1), confusion.sum(-2)
    counts[..., HITS, :-1, :] = np.diagonal(confusion, axis1=-2, axis2=-1)
    return counts


def make_world(classes: int, groups: int, measure: str, gap: float, shape: str, rng: np.random.Generator) -> World:
    """Cells of 25 to 400 rows, and recalls near 80 that differ until the gap is `gap`, or as wide as they can."""
    sizes = np.exp(rng.uniform(np.log(25), np.log(400), (groups, classes)))
    if (measure != "tpr_gap" and classes > 2) or measure in FAIRNESS[3:]:
        # These rates depend on a group's mix of classes, so only the same mix in every group can give a gap of 0.
        sizes = np.sqrt(np.outer(sizes[:, 0], sizes[0]))
    order = rng.permutation(groups)[:, None] + np.zeros(classes)
    deviations = {
        "scattered": rng.normal(size=(groups, classes)),
        "one behind": -1.0 * (order == 0),
        "two camps": 1.0 * (order % 2),
        "ladder": order,
        "few classes": rng.normal(size=(groups, classes)) * (np.arange(classes) < max(1, classes // 4)),
        "rarest cell": -1.0 * (sizes == sizes.min()),
    }[shape]
    if classes == 2 and measure in FAIRNESS[3:]:
        deviations = deviations * [1, -1]
    deviations = (deviations - deviations.mean(0)) / np.ptp(deviations, axis=0).max()
    base, mistakes = rng.uniform(0.7, 0.9, classes), rng.dirichlet(np.full(classes, 0.3), classes) + 1e-3
    np.fill_diagonal(mistakes, 0)
    mistakes /= mistakes.sum(1, keepdims=True)

    def at(scale: float) -> World:
        recalls = np.clip(base + scale * deviations, 0.02, 0.99)[..., None]
        return World(
            Measures(fairness=measure, favoured=0), sizes, recalls * np.eye(classes) + (1 - recalls) * mistakes
        )

    low, high = 0.0, 0.8
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if 100 - at(middle).fairness < gap else (low, middle)
    return at(low)


def percentile_interval(table: np.ndarray, measures: Measures, rng: np.random.Generator) -> np.ndarray:
    """The usual bootstrap, which redraws the rows within each cell."""
    sizes = table.sum(-1)
    redrawn = rng.multinomial(sizes, (table + 1e-9) / (table + 1e-9).sum(-1, keepdims=True), (200, *sizes.shape))
    return np.nanpercentile(measures.point(counts_of(redrawn))[:, 1], [2.5, 97.5])


def simulate(classes: int, groups: int, measure: str, gap: float, tables: int, shapes: tuple[str, ...]) -> dict:
    """Each table comes from a new world; the shapes take turns."""
    rng, found = np.random.default_rng([classes, groups, list(FAIRNESS).index(measure), int(gap)]), []
    for index in range(tables):
        world = make_world(classes, groups, measure, gap, shapes[index % len(shapes)], rng)
        table, truth = world.table(rng), world.fairness
        fairness = estimate(counts_of(table)[None], world.measures, "fairness")
        (low, high), holds = np.array(fairness.interval(), float), truth + np.array([1e-6, -1e-6])
        # The bootstrap is slow, and a median width needs few tables.
        usual = percentile_interval(table, world.measures, rng) if index < 15 else np.full(2, np.nan)
        found.append(
            {
                "true gap": 100 - truth,
                "measured": 100 - (fairness.measured or 0),
                "corrected": 100 - (fairness.corrected or 0),
                "coverage": 100.0 * (low <= holds[0] and holds[1] <= high),
                # A requirement just above the truth passes when the estimate and the whole interval meet it.
                "false passes": 100.0 * (min(low, fairness.measured or 0) > holds[0]),
                "width": high - low,
                "bootstrap's width": usual[1] - usual[0],
            }
        )
    means = {name: np.mean([each[name] for each in found]) for name in found[0]}
    return means | {name: np.nanmedian([each[name] for each in found]) for name in ("width", "bootstrap's width")}


def differences(classes: int, groups: int, gap: float, other_gap: float, tables: int) -> float:
    """How often, in percent, the interval holds the true difference of two models that mostly err on the same rows."""
    held = []
    for index in range(tables):
        shape, rng = SHAPES[index % len(SHAPES)], np.random.default_rng([1, index])
        worlds = [
            make_world(classes, groups, "tpr_gap", each, shape, np.random.default_rng(index))
            for each in (gap, other_gap)
        ]
        cells = np.repeat(np.arange(classes * groups), worlds[0].sizes.astype(int).ravel())
        (members, labels), luck = np.divmod(cells, classes), rng.random(len(cells))
        rows, found, samples = Rows.of_classes(labels, members, n_classes=classes, n_groups=groups), [], []
        for world in worlds:
            own_luck = np.where(rng.random(len(cells)) < 0.2, rng.random(len(cells)), luck)
            predictions = np.where(own_luck < world.confusion[members, labels, labels], labels, (labels + 1) % classes)
            found.append(estimate(rows.tally(predictions)[None], world.measures, "fairness"))
            resampled = bootstrap(rows, predictions[None], world.measures, 60)
            samples.append(resampled[:, 1])
        low, high = np.array(difference(found[0], found[1], np.stack(samples)), float)
        held.append(low <= worlds[0].fairness - worlds[1].fairness <= high)
    return 100 * float(np.mean(held))


def by_authors(groups: int, authors: int, measure: str, gap: float, one_class: bool, tables: int) -> np.ndarray:
    """[without and with the unit, coverage and false passes], for two classes and so many `authors` in each group.

    An author has 10 to 30 rows, whose errors are correlated at 0.3, and which may all be of `one_class`.
    """
    rng, found = np.random.default_rng([groups, authors, FAIRNESS.index(measure), int(gap), one_class]), []
    for index in range(tables):
        world = make_world(2, groups, measure, gap, SHAPES[index % len(SHAPES)], rng)
        author = np.repeat(np.arange(groups * authors), rng.integers(10, 31, groups * authors))
        group, by_label = author % groups, rng.random(len(author))[author if one_class else slice(None)]
        labels = 1 * (by_label < (world.sizes[:, 1] / world.sizes.sum(1))[group])
        # Two rows that both take their author's luck err together, and the others by themselves.
        luck = np.where(
            rng.random(len(author)) < np.sqrt(ALIKE), rng.random(len(author))[author], rng.random(len(author))
        )
        predictions = np.where(luck < world.confusion[group, labels, labels], labels, 1 - labels)
        rows, truth = Rows.of_classes(labels, group, n_classes=2, n_groups=groups), world.fairness
        estimates = [
            estimate(each.tally(predictions)[None], world.measures, "fairness")
            for each in (rows, replace(rows, unit=author))
        ]
        if estimates[0].measured is not None:
            ends = [np.array(each.interval(), float) for each in estimates]
            found.append(
                [
                    [low - 1e-6 <= truth <= high + 1e-6, min(low, estimates[0].measured) > truth + 1e-6]
                    for low, high in ends
                ]
            )
    return 100 * np.mean(found, 0)


def settings() -> Iterator[tuple[int, int, str, float]]:
    return product((2, 5, 14, 28), (2, 4, 7), FAIRNESS, (0, 3, 7, 15))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=100, help="for each setting")
    parser.add_argument("--shape", choices=SHAPES, help="only this one")
    options = parser.parse_args()
    units = []
    for case in product((2, 4), (15, 50), ("tpr_gap", "impact_ratio"), (0, 7, 15), (False, True)):
        units.append(by_authors(*case, options.tables))
        print("authors", *case, *units[-1].round(1).ravel(), sep=" | ", flush=True)
    for title, (held, passed) in zip(("as rows", "as units"), np.transpose(units, (1, 2, 0)), strict=True):
        print(f"authors {title}: coverage mean {held.mean():.1f}, lowest {held.min():.1f}", end="; ")
        print(f"false passes mean {passed.mean():.1f}, highest {passed.max():.1f}")
    rows = []
    for setting in settings():
        rows.append(found := simulate(*setting, options.tables, (options.shape,) if options.shape else SHAPES))
        print(*setting, *(f"{name} {value:.1f}" for name, value in found.items()), sep=" | ", flush=True)
    coverage, passes = (np.array([row[name] for row in rows]) for name in ("coverage", "false passes"))
    ratios = np.array([row["width"] / row["bootstrap's width"] for row in rows])
    error = 196 * np.sqrt(0.9 * 0.1 / options.tables)
    print(f"coverage: mean {coverage.mean():.1f}, lowest {coverage.min():.1f} (± {error:.1f})")
    print(f"false passes: mean {passes.mean():.1f}, highest {passes.max():.1f}")
    for measure in FAIRNESS:
        own = np.array([setting[2] == measure for setting in settings()])
        print(f"  {measure}: coverage {coverage[own].mean():.1f}, lowest {coverage[own].min():.1f}", end="; ")
        print(f"false passes {passes[own].mean():.1f}, highest {passes[own].max():.1f}")
    print(f"width over the bootstrap's: median {np.median(ratios):.2f}, highest {ratios.max():.2f}")
    print(f"settings with a ratio over 1.5: {(ratios > 1.5).sum()} of {len(rows)}")
    for pair in ((2, 2, 3, 15), (2, 7, 0, 7), (28, 2, 0, 7), (14, 4, 7, 7)):
        print(f"classes, groups and two gaps {pair}: the difference is held {differences(*pair, options.tables):.0f}%")


if __name__ == "__main__":
    main()
