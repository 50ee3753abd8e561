import random
from pathlib import Path

import pytest

from quadwatch.domain.quantities import about
from quadwatch.domain.units import convert
from quadwatch.inventory.inventory import Inventory
from quadwatch.inventory.words import sections, words_of
from quadwatch.settings import Settings

LINES = Path(__file__).with_name("names.txt").read_text(encoding="utf-8").splitlines()[1:]
INVENTORY = Inventory(Settings(timezone="UTC"), {})


@pytest.mark.parametrize("line", LINES)
def test_a_name_is_read(line):
    device, attribute, wanted = line.split(" | ")
    found = INVENTORY.meaning(device, attribute)
    assert (
        " ".join(fact or "-" for fact in (found.quantity, found.unit, found.context, found.role, found.part)) == wanted
    )


def test_every_word_of_the_table_can_be_found():
    listed = {word for keys in sections().values() for words in keys.values() for word in words.split()}
    assert [word for word in sorted(listed) if [found.text for found in words_of(word)] != [word]] == []


def test_any_jumble_of_words_has_a_meaning_whose_unit_fits():
    rng = random.Random(1)
    words = [word for keys in sections().values() for words in keys.values() for word in words.split()]
    words += ["", "(", "]", "é", "\0", "7", "x" * 300]
    for _ in range(3000):
        device, attribute = ("_".join(rng.choices(words, k=rng.randint(0, 4))) for _ in range(2))
        found = INVENTORY.meaning(device, attribute)
        assert about(found.quantity).fits(found.unit), (device, attribute, found)


@pytest.mark.parametrize(
    ("value", "unit", "wanted", "result"),
    [
        (212, "°F", "°C", 100),
        (0, "°C", "K", 273.15),
        (1.05, "kW", "W", 1050),
        (0.4, "fraction", "%", 40),
        (1, "W", "V", None),
    ],
)
def test_units_convert(value, unit, wanted, result):
    assert convert(value, unit, wanted) == pytest.approx(result)
