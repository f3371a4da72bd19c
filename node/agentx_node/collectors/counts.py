"""A count of tokens in one request. A larger one is damage, whatever its source."""

from typing import Annotated

from msgspec import Meta

MAX_TOKENS = 100_000_000

Tokens = Annotated[int, Meta(ge=0, le=MAX_TOKENS)]
Count = Tokens | None
