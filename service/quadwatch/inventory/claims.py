"""What messages, files and people have said of devices and series, one statement for each source."""

from typing import get_args

from msgspec.structs import asdict, replace

from quadwatch.domain.meanings import Claim, Source

AUTHORITY: tuple[Source, ...] = get_args(Source)
WHOLE_DEVICE = ""  # in place of an attribute
Statements = dict[str, list[Claim]]  # by attribute, in rising order of authority


def merged(older: Claim, newer: Claim) -> Claim:
    return replace(older, **{name: value for name, value in asdict(newer).items() if value is not None})


def add(statements: Statements, claim: Claim) -> None:
    place = Claim(claim.source, claim.device, name=claim.name, building=claim.building, room=claim.room)
    series = replace(claim, name=None, building=None, room=None, renamed_from=None)
    for key, part in ((WHOLE_DEVICE, place), (claim.attribute, series)):
        if key is not None and part != Claim(claim.source, claim.device, part.attribute):
            known = {each.source: each for each in statements.get(key, ())}
            known[claim.source] = merged(known.get(claim.source, part), part)
            statements[key] = [known[source] for source in AUTHORITY if source in known]
