"""A long text as pieces that each fit the encoder. These are tensor operations, so that an ONNX graph can hold them."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from fairsearch import limits


@dataclass(frozen=True)
class Pieces:
    """A piece has at most `size` tokens. It repeats the text's first `lead` and last `tail`: its marks and prefix."""

    size: int
    lead: int
    tail: int

    @property
    def room(self) -> int:
        return self.size - self.lead - self.tail

    @property
    def reach(self) -> int:
        """The most tokens of a text that are read."""
        return self.size + (limits.PIECES - 1) * self.room

    def cut(self, batch: Mapping[str, Tensor]) -> tuple[dict[str, Tensor], Tensor]:
        """A batch of pieces from one of texts, and each piece's share in each text [texts, pieces].

        A text is cut into pieces of equal length, so that no scrap at its end counts as much as a whole piece.
        """
        whole, marks = batch["attention_mask"], self.lead + self.tail
        (texts, tokens), device = whole.shape, whole.device
        body = (whole.sum(1) - marks).view(-1, 1, 1)
        count = ((body + self.room - 1) // self.room).clamp(min=1)
        slots = torch.arange(torch.sym_max(1, (tokens - marks + self.room - 1) // self.room), device=device).view(-1, 1)
        piece, at = torch.minimum(slots, count - 1), torch.arange(self.size, device=device)
        start = piece * body // count
        own = (piece + 1) * body // count - start
        places = at + torch.where(at < self.lead + own, start, body - own) * (at >= self.lead)
        places = places.clamp(0, tokens - 1).flatten(1)
        pieces = {name: values.gather(1, places).view(-1, self.size) for name, values in batch.items()}
        pieces["attention_mask"] = mask = (at < marks + own).to(whole.dtype).flatten(0, 1)
        shares = (torch.eye(texts, device=device).unsqueeze(2) * ((slots < count) / count).squeeze(2)).flatten(1)
        if torch.compiler.is_exporting():  # A graph's shapes cannot depend on its values.
            return pieces, shares
        used, longest = shares.any(0), int(mask.sum(1).max())
        return {name: values[used, :longest] for name, values in pieces.items()}, shares[:, used]
