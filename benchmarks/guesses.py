"""Ways to guess the groups of a table that has no sensitive label, and what answers add to the best of them.

python -m benchmarks.guesses DATA [--tasks bios,comments] [--draws 5]

Every guess is scored against the true groups: the share that it gets right, and the error of the recall gaps that it
gives a plain logistic regression, predicted out of fold.
"""

import argparse
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn

from benchmarks import rivals
from benchmarks.tasks import encoded
from fairsearch.config.data import OtherDomain
from fairsearch.data.dataset import load_other_domain
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.membership import UNKNOWN, Membership
from fairsearch.metrics.rates import true_positive_rates
from fairsearch.metrics.rows import Rows
from fairsearch.search.classify.groups.fitting import fit_guess
from fairsearch.swaps.copies import Swaps
from fairsearch.swaps.marks import mark
from fairsearch.training.guesser import Guesser

TASKS = {
    "bios": ("bios.csv", "profession", "gender", "gender", {"F": "female", "M": "male"}),
    "comments": ("civil_religion.csv", "label", "religion", "religion", {"jewish": "Jewish", "muslim": "Muslim"}),
    "admissions": ("neiss.csv", "admitted", "sex", "gender", {"f": "female", "m": "male"}),
    "moments": ("happy_concepts.csv", "agency", "gender", "gender", {"f": "female", "m": "male"}),
}
"""The file, the label, the sensitive attribute, the set of swaps, and what that set calls the two groups."""
MOST_ROWS, STEPS, BATCH = 3000, 300, 128
ADAPTATIONS = (0, 0.1, 1)
ANSWERS = (50, 300)


class Table:
    def __init__(self, name: str, folder: Path) -> None:
        file, label, sensitive, self.set, spelt = TASKS[name]
        table = pd.read_csv(folder / file).sample(MOST_ROWS, random_state=0)
        table = table[table[sensitive].isin(spelt)].dropna(subset=["text", label])
        self.texts, self.names = table["text"].str.strip().tolist(), list(spelt.values())
        self.labels, self.groups = pd.factorize(table[label])[0], table[sensitive].map(list(spelt).index).to_numpy()
        self.vectors = np.array(encoded(self.texts))
        scaled = (self.vectors - self.vectors.mean(0)) / np.maximum(self.vectors.std(0), 1e-4)
        model = rivals.Rows(scaled, self.labels, self.groups, Measures(performance="balanced_accuracy"))
        self.predictions = model.held_out(0.001, np.ones(len(scaled)))

    @cached_property
    def marks(self) -> np.ndarray:
        (swapper,) = Swaps.read(self.set).swappers
        found = (mark(swapper, text) for text in self.texts)
        return np.array([self.names.index(each) if each in self.names else UNKNOWN for each in found])

    def guess(self, known: np.ndarray, earlier: Guesser | None = None) -> np.ndarray:
        """[rows, 2], from the groups that are `known`."""
        chances = fit_guess(self.vectors, Rows.of(self.labels, Membership.of(known, 2), 2), earlier=earlier).chances
        return chances[np.arange(len(known)), self.labels]

    def scores(self, chances: np.ndarray) -> tuple[float, float]:
        gaps = [
            np.diff(true_positive_rates(Rows.of(self.labels, membership, 2).tally(self.predictions), 1), axis=0)
            for membership in (Membership.guessed(chances, 2), Membership.of(self.groups, 2))
        ]
        return 100 * np.mean(chances.argmax(1) == self.groups), np.sqrt(np.mean((gaps[0] - gaps[1]) ** 2))


def adapted(source: np.ndarray, groups: np.ndarray, target: np.ndarray, weight: float, seed: int) -> np.ndarray:
    """A demonic model learns the source's groups, while a critic measures how its hidden layer tells the domains apart.

    The critic is held near 1-Lipschitz by a gradient penalty, so that it estimates the Wasserstein distance itself.
    """
    torch.manual_seed(seed)
    own, other, truth = torch.tensor(np.array(source)), torch.tensor(target), torch.tensor(groups)
    body, head = nn.Sequential(nn.Linear(own.shape[1], 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh()), nn.Linear(64, 2)
    critic = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1))
    learner = torch.optim.Adam([*body.parameters(), *head.parameters()], 1e-3)
    judge = torch.optim.Adam(critic.parameters(), 1e-3)
    for _ in range(STEPS):
        rows = torch.randint(len(own), (BATCH,))
        here, there = body(own[rows]), body(other[torch.randint(len(other), (BATCH,))])
        for _ in range(3 if weight else 0):
            between = torch.lerp(here, there, torch.rand(BATCH, 1)).detach().requires_grad_()
            (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
            distance = critic(here.detach()).mean() - critic(there.detach()).mean()
            judge.zero_grad()
            (10 * (slope.norm(dim=1) - 1).square().mean() - distance).backward()
            judge.step()
        learner.zero_grad()
        distance = critic(here).mean() - critic(there).mean()
        (nn.functional.cross_entropy(head(here), truth[rows]) + weight * distance).backward()
        learner.step()
    return head(body(other)).softmax(1).detach().numpy()


def other_domains(folder: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """For gender: a name, vectors, and groups with female as 0."""
    built_in = load_other_domain(OtherDomain(path="synthetic:gender", text="text", sensitive="gender"))
    yield "built-in sentences", encoded(list(built_in.inputs)), built_in.membership.codes
    eec = pd.read_csv(folder / "eec.csv").sample(1000, random_state=0)
    yield "EEC", encoded(eec["Sentence"].tolist()), 1 * (eec["Gender"] == "male").to_numpy()


def guesses(table: Table, folder: Path, draws: int) -> Iterator[tuple[str, list[np.ndarray]]]:
    for name, vectors, groups in other_domains(folder) if table.set == "gender" else ():
        for weight in ADAPTATIONS:
            yield f"{name}, adapted with weight {weight}", [adapted(vectors, groups, table.vectors, weight, 0)]
    marked = np.flatnonzero(table.marks >= 0)
    earlier = fit_guess(table.vectors[marked], Rows.of(0 * marked, Membership.of(table.marks[marked], 2), 1)).guesser
    yield "own texts, marked by their words", [earlier.chances(table.vectors)[:, 0]]
    for count in ANSWERS:
        orders = (np.random.default_rng(draw).permutation(len(table.texts)) for draw in range(draws))
        answers = [np.where(order < count, table.groups, UNKNOWN) for order in orders]
        yield f"{count} answers alone", [table.guess(each) for each in answers]
        yield f"{count} answers and the marks", [table.guess(each, earlier) for each in answers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with the tasks' files, and eec.csv")
    parser.add_argument("--tasks", default=",".join(TASKS))
    parser.add_argument("--draws", type=int, default=3, help="of the answers")
    options = parser.parse_args()
    for name in options.tasks.split(","):
        table = Table(name, options.data)
        print(f"\n| {name}, {np.mean(table.marks >= 0):.0%} marked | right, % | error of the recall gaps |")
        for way, found in guesses(table, options.data, options.draws):
            right, error = np.mean([table.scores(each) for each in found], 0)
            print(f"| {way} | {right:.1f} | {error:.1f} |", flush=True)


if __name__ == "__main__":
    main()
