"""What one model request costs, at list prices or the user's own."""

import json
import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from agentx_core.errors import AgentXError
from agentx_core.json_file import read_json_file
from agentx_core.prices.names import spellings

WEB_SEARCH_NANOUSD = 10_000_000
US_ONLY_FACTOR = 1.1
MAX_USD_PER_MILLION = 10_000


class Rates(NamedTuple):
    """USD per million tokens, from `since` on, for prompts of more than `above` tokens."""

    since: int
    above: int
    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float


@dataclass(frozen=True, slots=True)
class CustomPrice:
    """An entry of `pricing/custom.json`, spelt as in the file."""

    input: float
    output: float
    cacheRead: float | None = None
    cacheCreate: float | None = None
    cacheCreate1h: float | None = None

    def rates(self) -> Rates:
        read = self.input / 10 if self.cacheRead is None else self.cacheRead
        write = self.input * 1.25 if self.cacheCreate is None else self.cacheCreate
        write_1h = write * 1.6 if self.cacheCreate1h is None else self.cacheCreate1h
        return Rates(0, -1, self.input, self.output, read, write, write_1h)


def read_custom_prices(path: Path) -> dict[str, Rates]:
    entries = read_json_file(path, dict[str, Any])
    if not entries:
        return {}
    import msgspec

    custom = {}
    for model, entry in entries.items():
        try:
            rates = msgspec.convert(entry, CustomPrice, strict=False).rates()
            if unknown := entry.keys() - CustomPrice.__annotations__.keys():
                known = ", ".join(CustomPrice.__annotations__)
                raise ValueError(f"`{min(unknown)}` is not one of {known}")
            if not all(math.isfinite(r) and 0 <= r <= MAX_USD_PER_MILLION for r in rates[2:]):
                raise ValueError(f"prices are USD per million tokens, 0 to {MAX_USD_PER_MILLION}")
        except (ValueError, msgspec.ValidationError) as error:
            raise AgentXError(f"{path} has a wrong price for {model}: {error}.") from error
        custom[spellings(model)[0]] = rates
    return custom


class Prices:
    def __init__(self, custom: dict[str, Rates]) -> None:
        self.custom = custom
        self._listed = Path(__file__).with_name("list.json").read_bytes()
        self._by_model: dict[str, tuple[list[Rates], float]] = {}

    @classmethod
    def from_stamp(cls, stamp: str) -> "Prices":
        """Today's list prices with the custom ones that `stamp` records."""
        return cls({model: Rates(*rates) for model, rates in json.loads(stamp)["custom"].items()})

    @cached_property
    def stamp(self) -> str:
        """Equal stamps give equal costs."""
        return json.dumps({"list": zlib.crc32(self._listed), "custom": self.custom}, sort_keys=True)

    def cost(
        self,
        model: str,
        at: int,
        fresh: int,
        output: int,
        read: int,
        write: int,
        write_1h: int,
        searches: int,
        fast: int,
        us_only: int,
    ) -> tuple[int | None, int]:
        """Nano-USD paid, or None without a price, and nano-USD saved by caching."""
        choices, fast_factor = self._by_model.get(model) or self._look_up(model)
        prompt = fresh + read + write
        for since, above, per_fresh, per_output, per_read, per_write, per_write_1h in choices:
            if at >= since and prompt > above:
                factor = 1000 * (fast_factor if fast else 1) * (US_ONLY_FACTOR if us_only else 1)
                cached = read * per_read + (write - write_1h) * per_write + write_1h * per_write_1h
                paid = (fresh * per_fresh + output * per_output + cached) * factor
                saved = ((read + write) * per_fresh - cached) * factor
                return round(paid) + searches * WEB_SEARCH_NANOUSD, round(saved)
        return None, 0

    @cached_property
    def _table(self) -> Any:
        return json.loads(self._listed)

    def _look_up(self, model: str) -> tuple[list[Rates], float]:
        """The model's rates, most specific first, and its factor for fast mode."""
        names, listed = spellings(model), self._table["names"]
        entry: Any = next((self._table["models"][listed[n]] for n in names if n in listed), {})
        custom = [self.custom[name] for name in names if name in self.custom]
        rates = custom or sorted((Rates(*row) for row in entry.get("rates", ())), reverse=True)
        found = self._by_model[model] = (rates, entry.get("fast", 1))
        return found
