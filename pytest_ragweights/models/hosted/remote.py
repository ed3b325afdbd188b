"""What is known of any model that takes requests, however they reach it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ...core.prices import listed_cost
from ...core.scenario import Prices

Api = Literal["chat", "embedding"]


@dataclass(frozen=True)
class Remote:
    name: str
    base_url: str  # empty where the user's own client sends the requests
    key_env: str | None
    key: str = field(repr=False)
    extra_body: dict[str, Any] = field(repr=False)
    timeout: float
    concurrency: int  # the most requests in flight
    prices: Prices | None = None
    takes_list_price: bool = True  # where it has no `prices`
    starts_at: int | None = None  # where no concurrency is set: requests in flight, until the limit is found

    @property
    def identity(self) -> list[Any]:
        return [self.base_url.rstrip("/"), self.name, self.extra_body]

    @property
    def is_self_hosted(self) -> bool:
        """Whether it is a server that takes no key, such as llama.cpp."""
        return bool(self.base_url) and not self.key

    def cost(self, read: float, written: float, cached: float = 0, tier: object = None) -> float | None:
        """Of one request with these tokens, or None if the price is unknown. `tier` is the reply's."""
        if (prices := self.prices) is None:
            if not self.takes_list_price:
                return None
            tier = tier or self.extra_body.get("service_tier")
            return listed_cost(self.name, self.base_url, read, written, cached, tier)
        if written and prices.output is None:
            return None
        discount = (
            0 if prices.cached_input is None else min(cached, read) * (prices.input - prices.cached_input)
        )
        return (read * prices.input - discount + written * (prices.output or 0)) / 1e6

    @property
    def label(self) -> str:
        return f"{self.name} at {self.base_url}" if self.base_url else self.name
