"""What waste costs. Prices are applied only when an incident is shown, so a new price changes no incident."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Protocol

from msgspec import Struct

from quadwatch.domain.findings import Use, Waste
from quadwatch.domain.wording import about, listed

LITRES_PER_CUBIC_METRE = 1000.0
LITRES_PER_KWH = 60.0  # that cost about the same; it only orders waste that has no price
MAX_ASSUMPTIONS = 3


class Prices(Protocol):
    @property
    def currency(self) -> str | None: ...

    def of(self, use: Use) -> float | None:
        """For a kWh, or for a m³ of water."""


class Cost(Struct, frozen=True):
    """Of a day, or of as many days as it was made for."""

    kwh: float | None
    litres: float | None
    money: float | None
    currency: str | None
    text: str
    assumed: str

    @property
    def phrase(self) -> str:
        """The text, for the middle of a sentence."""
        return self.text[0].lower() + self.text[1:]

    def rank(self) -> tuple[float, float]:
        return self.money or 0.0, (self.kwh or 0.0) + (self.litres or 0.0) / LITRES_PER_KWH


def daily_cost(wastes: Iterable[Waste | None], prices: Prices | None) -> Cost | None:
    return _cost(((each, 1.0) for each in wastes), prices, " a day")


def total_cost(spells: Iterable[tuple[Waste | None, float]], prices: Prices | None) -> Cost | None:
    """Each waste comes with its number of days."""
    return _cost(spells, prices, "")


def _cost(spells: Iterable[tuple[Waste | None, float]], prices: Prices | None, per: str) -> Cost | None:
    amounts: defaultdict[Use | None, float] = defaultdict(float)
    assumptions: dict[str, None] = {}
    for waste, days in spells:
        if waste and waste.per_day * days > 0:
            assumptions |= {waste.assumed: None} if waste.assumed else {}
            for use, amount in waste.by_use():
                amounts[use] += amount * days
    if not amounts:
        return None
    priced = {use: price for use in amounts if use and prices and (price := prices.of(use)) is not None}
    money = sum(amounts[use] * price / _bought_by(use) for use, price in priced.items()) if priced else None
    currency = prices.currency if prices and priced else None
    text = f"About {listed(_named(*each) for each in amounts.items())}{per}"
    sentences = list(assumptions)[:MAX_ASSUMPTIONS]
    if money is not None:
        text += f", or {'at least ' * (len(priced) < len(amounts))}{about(money)} {currency}"
        rates = (
            f"{use} at {price:g} {currency} a {'m³' if use == 'water' else 'kWh'}" for use, price in priced.items()
        )
        sentences.append(f"It prices {listed(rates)}")
        if unpriced := [use or "other energy" for use in amounts if use not in priced]:
            sentences.append(f"There is no price for {listed(unpriced)}")
    return Cost(
        kwh=round(sum(amount for use, amount in amounts.items() if use != "water"), 1) or None,
        litres=round(amounts.get("water", 0.0), 1) or None,
        money=None if money is None else round(money, 2),
        currency=currency,
        text=text,
        assumed=" ".join(f"{each.removesuffix('.')}." for each in sentences),
    )


def _bought_by(use: Use) -> float:
    return LITRES_PER_CUBIC_METRE if use == "water" else 1.0


def _named(use: Use | None, amount: float) -> str:
    return f"{about(amount)} {'L' if use == 'water' else 'kWh'}{f' of {use}' if use else ''}"
