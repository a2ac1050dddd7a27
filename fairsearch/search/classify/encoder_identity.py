"""Resuming a search that fairsearch 0.1.0 began, which took another fingerprint of the encoder."""

from pydantic import Field

from fairsearch.search.identity import Identity


class EncoderIdentity(Identity):
    former: str | None = Field(None, exclude=True)
    """The fingerprint that 0.1.0 would give the present encoder."""

    def differences(self, earlier: Identity, task: str) -> list[str]:
        if self.former and earlier.encoder == self.former:
            earlier = earlier.model_copy(update={"encoder": self.encoder})
        return super().differences(earlier, task)
