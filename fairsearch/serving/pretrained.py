"""A Hugging Face sequence classifier, behind the interface of an exported model."""

from pathlib import Path

from fairsearch.config.data import EncoderSection, Label
from fairsearch.data.heads import names_in_column
from fairsearch.data.labels import TagColumn, label_column
from fairsearch.encoders.original import Original
from fairsearch.errors import InputError
from fairsearch.metrics.targets import TARGETS, Tags
from fairsearch.predictors import Network
from fairsearch.serving.model import Model, load_model
from fairsearch.tables.rows import TableRows
from fairsearch.training.stack import Classifier

_MOST_TOKENS = 8192
"""For a model that states no limit of its own."""


class Pretrained(Model):
    """It says nothing of the table that it learnt from, so its `description` is empty."""

    def __init__(self, name: str | Path, kind: str | None = None) -> None:
        """`kind` settles what a single output means; see `Head.of`."""
        original = Original(EncoderSection(model=str(name), pooling="head", max_length=_MOST_TOKENS), kind)
        self.folder, self.encoder, self.head = original.folder, original.encoder, (head := original.head)
        self.predictor = Network(Classifier, [(self.encoder.width, head.weights.shape[1])], head.weights.ravel())
        self.classifier, self.target, self.classes = self.predictor.classifier(), TARGETS[head.kind](), list(head.names)
        self.description, self.column, self.demonic = {}, "text", None
        self.takes_texts, self.needs_groups, self.is_tuned = True, False, False

    def speak_as(self, rows: TableRows, label: Label) -> None:
        """From now on, write classes and tags as that column does."""
        column = label_column(rows, label)
        self.classes = names_in_column(self.head, column)
        if isinstance(column, TagColumn):
            self.target = Tags(column.separator)


def open_model(name: str | Path, kind: str | None = None) -> Model:
    """What `export_model` wrote, or a Hugging Face classifier by its name or folder."""
    folder = Path(name).expanduser()
    if folder.exists():
        return Pretrained(folder, kind) if (folder / "config.json").is_file() else load_model(folder)
    if isinstance(name, Path) or (folder.parent.name and folder.parent.is_dir()) or name.startswith((".", "/", "~")):
        raise InputError(f"There is no folder {name}.")
    return Pretrained(name, kind)
