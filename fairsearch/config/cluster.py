"""The cluster file."""

import os
import re
from typing import Literal

from pydantic import Field, field_validator

from fairsearch.config.section import Count, Section


class ClusterFile(Section):
    address: str | None = None
    gpus_per_worker: float = Field(0, ge=0, le=1)
    cpus_per_worker: Count = 1
    max_workers: Count | Literal["auto"] = "auto"
    pack_size: Count | Literal["auto"] = "auto"
    without_gpu: Literal["cpu", "fail"] = "cpu"
    tracking_uri: str | None = Field(None, repr=False)
    experiment: str | None = Field(None, min_length=1)
    wait_minutes: float = Field(10, gt=0)
    checkpoint_minutes: float = Field(5, gt=0)
    precision: Literal["float32", "tf32"] = "float32"
    cuda_graphs: bool = True

    @field_validator("address")
    @classmethod
    def _an_address(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"local|auto|[\w.\-\[\]:]+:\d{1,5}", address):
            raise ValueError(f"should be local, auto or HOST:PORT of the head node, not {address!r}")
        return address

    @field_validator("gpus_per_worker")
    @classmethod
    def _a_slice(cls, share: float) -> float:
        if 0 < share < 0.01:
            raise ValueError(f"should be 0, or from 0.01 to 1, not {share}")
        return share

    @property
    def where(self) -> str:
        """`local`, `auto` or the head's address."""
        return self.address or os.environ.get("RAY_ADDRESS") or "local"
