"""Planted attacks, and the harmless mishaps that look most like them. Their sizes overlap on purpose."""

from collections.abc import Callable, Iterator
from random import Random

from benchmarks.attacking.sites import (
    Broken,
    Happening,
    NewTopic,
    Place,
    Sockets,
    Traffic,
    at_random,
    between,
    reconnect,
)
from quadwatch.domain.broker import Activity, ClientEvent
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import MINUTE

LENGTH = 15 * MINUTE
MOST = 2_500  # events in a scene
REASONS = ("bad_json", "binary", "too_deep", "too_large", "bad_topic", "name_too_long")

Scene = Callable[[Place, Random, float], Iterator[Happening]]


def _outsider(place: Place, rng: Random) -> str:
    """An attacker's address: mostly its own, now and then that of a device that was taken over."""
    draw = rng.random()
    if draw < 0.15:
        return rng.choice(place.devices).address
    return f"10.1.0.{rng.randrange(200, 255)}" if draw < 0.45 else f"172.16.{rng.randrange(99)}.{rng.randrange(255)}"


def _spread(rng: Random, start: float, count: float, longest: float = LENGTH) -> list[float]:
    length = between(rng, 3, longest)
    return sorted(start + rng.random() * length for _ in range(min(round(count), MOST)))


def _retries(rng: Random, start: float, every: float) -> Iterator[float]:
    jitter, time = rng.choice([0.01, 0.03, 0.05, 0.4]), start + rng.random() * every
    while time < start + LENGTH:
        yield time
        time += every * rng.uniform(1 - jitter, 1 + jitter)


def _refusal(address: str) -> ClientEvent:
    return ClientEvent(Activity.LOGIN_REFUSED, address=address)


def guessing(place: Place, rng: Random, start: float) -> Iterator[Happening]:
    addresses = [_outsider(place, rng) for _ in range(rng.choice([1, 1, 1, 5, 40]))]
    pace = between(rng, 1.5, 600)
    end = start + min(LENGTH, between(rng, 15, MOST) / pace * MINUTE)
    times = _retries(rng, start, MINUTE / pace) if rng.random() < 0.25 else at_random(rng, start, end, pace)
    yield from ((time, _refusal(rng.choice(addresses))) for time in times if time < end)


def stolen_login(place: Place, rng: Random, start: float) -> Iterator[Happening]:
    victim, address = rng.choice(place.devices), _outsider(place, rng)
    for attempt in range(rng.choice([0, 0, 0, 2, 6])):
        yield start + attempt, _refusal(address)
    yield start + 10, victim._replace(client_id="tool" if rng.random() < 0.8 else victim.client_id, address=address)
    if rng.random() < 0.5:
        yield start + 15, Traffic(count := between(rng, 1, 3_000), count * between(rng, 20, 2_000), is_odd=True)


def exhaustion(place: Place, rng: Random, start: float) -> Iterator[Happening]:
    count, addresses = between(rng, 40, 2_000), [_outsider(place, rng) for _ in range(rng.choice([1, 1, 3, 10]))]
    if rng.random() < 0.3:
        yield start, Sockets(round(count))
        return
    for number, time in enumerate(_spread(rng, start, count, LENGTH / 2)):
        yield time, ClientEvent(Activity.CONNECT, f"held{number}", "", rng.choice(addresses))


def spray(place: Place, rng: Random, start: float) -> Iterator[Happening]:
    is_junk, is_numbered, is_one_branch = rng.random() < 0.6, rng.random() < 0.7, rng.random() < 0.7
    size = round(between(rng, 30, 2_000)) if is_junk else round(between(rng, 1, 60))
    if rng.random() < 0.6:
        yield start, ClientEvent(Activity.CONNECT, "tool", "", _outsider(place, rng))
    for number, time in enumerate(_spread(rng, start, between(rng, 60, MOST))):
        topic = f"{'site' if is_one_branch else number}/{number if is_numbered else f'topic-x{number}'}"
        yield time, NewTopic(topic, ("x" * 30 if is_junk else 1.0,), size)


def fuzzing(place: Place, rng: Random, start: float) -> Iterator[Happening]:
    reasons, topics = rng.sample(REASONS, rng.randint(1, 5)), round(between(rng, 1, 100))
    packets, address = rng.choice([0, 0, 0.3, 1]), _outsider(place, rng)
    for time in _spread(rng, start, between(rng, 20, 1_500)):
        if rng.random() < packets:
            yield time, ClientEvent(Activity.CONNECT, f"f{time}", "", address)
            yield time + 0.001, ClientEvent(Activity.BAD_PACKET, f"f{time}", "", address)
        else:
            yield time, Broken(f"site/{rng.randrange(topics)}", rng.choice(reasons))


def old_password(place: Place, rng: Random, start: float) -> Iterator[Happening]:
    """Some devices retry for ever. One in five was never set up right, so its address is not known."""
    every, is_new = between(rng, 1.5, 90), rng.random() < 0.2
    for number, device in enumerate(rng.sample(place.devices, rng.choice([1, 1, 1, 3, 15]) if every > 5 else 1)):
        address = f"10.1.9.{number}" if is_new else device.address
        yield from ((time, _refusal(address)) for time in _retries(rng, start, every))


def mistyped_password(place: Place, rng: Random, start: float) -> Iterator[Happening]:
    address = _outsider(place, rng)
    yield from ((time, _refusal(address)) for time in at_random(rng, start, start + 3 * MINUTE, between(rng, 1, 4)))


def power_cut(place: Place, rng: Random, start: float) -> Iterator[Happening]:
    """Some come back with new leases or ids while their old sessions linger, and some garble a first message."""
    away, has_new_ids, has_new_leases = between(rng, 10, 300), rng.random() < 0.4, rng.random() < 0.4
    for number, device in enumerate(rng.sample(place.devices, round(len(place.devices) * rng.uniform(0.3, 1)))):
        back, time = device, start + away + rng.random() * 30
        if has_new_ids:
            back = back._replace(client_id=f"boot{number}")
        if has_new_leases:
            back = back._replace(address=f"{device.address.rpartition('.')[0]}.{rng.randrange(255)}")
        if has_new_ids or time > start + 120:
            yield start + rng.uniform(60, 120), device._replace(activity=Activity.CONNECTION_LOST)
        yield time, back
        yield time + 1, Broken(f"site/{number}", "bad_json") if rng.random() < 0.03 else Traffic(5, 1_000)


def moved_device(place: Place, rng: Random, start: float) -> Iterator[Happening]:
    """It got a new lease, was moved or was replaced. Or its keeper tried its login from a laptop."""
    device, draw = rng.choice(place.devices), rng.random()
    near = f"{device.address.rpartition('.')[0]}.{rng.randrange(200, 255)}"
    back = device._replace(address=near if rng.random() < 0.7 else "10.7.0.9")
    if draw < 0.4:
        back = back._replace(client_id="replacement", address=rng.choice([back.address, device.address]))
    if draw > 0.04:
        yield start, device._replace(activity=Activity.CONNECTION_LOST)
    yield start + between(rng, 1, 300), back


def installation(place: Place, rng: Random, start: float) -> Iterator[Happening]:
    """New devices, or a new bridge with many points. Some bridges number their points."""
    is_bridge, is_numbered, fields = rng.random() < 0.5, rng.random() < 0.2, rng.choice([1, 1, 3, 6])
    text_share, every = rng.choice([0, 0, 0.05, 0.3]), rng.choice([1, 5, 15]) * MINUTE
    if is_bridge:
        yield start, ClientEvent(Activity.CONNECT, "bridge", "bridge", "10.1.8.1")
    for number, time in enumerate(_spread(rng, start, between(rng, 40, 2_000 if is_bridge else 400))):
        if not is_bridge:
            yield (
                time,
                ClientEvent(Activity.CONNECT, f"n{number}", f"n{number}", f"10.2.{number // 200}.{number % 200}"),
            )
        values = ("x" * 30,) if rng.random() < text_share else (1.0,) * fields
        size = 4 if values == (1.0,) else 40 * fields
        yield time + 1, NewTopic(f"site/{number if is_numbered else f'point-x{number}'}", values, size)
        yield time + 1 + every, Traffic(1, size)


def new_listeners(place: Place, rng: Random, start: float) -> Iterator[Happening]:
    """A class opens a dashboard, from their own machines or through one proxy."""
    has_proxy = rng.random() < 0.25
    for number, time in enumerate(_spread(rng, start, between(rng, 20, 200))):
        address = "10.3.0.1" if has_proxy else f"10.3.{number // 200}.{number % 200}"
        yield time, ClientEvent(Activity.CONNECT, f"browser{number}", "dashboard", address)


def broken_firmware(place: Place, rng: Random, start: float) -> Iterator[Happening]:
    devices = rng.sample(place.devices, rng.choice([1, 1, 1, 5, 20]))
    every, reasons = between(rng, 1, 60) * len(devices) ** 0.7, rng.sample(REASONS[:4], rng.choice([1, 1, 1, 2]))
    breaks_packets = rng.random() < 0.2
    for device in devices:
        for time in _retries(rng, start, every):
            if breaks_packets:
                yield time, device._replace(activity=Activity.BAD_PACKET)
                yield time + 0.5, device
            else:
                yield time, Broken(f"site/{device.client_id}", rng.choice(reasons))


def coincidence(place: Place, rng: Random, start: float) -> Iterator[Happening]:
    """Mixed into some scenes of both sorts, so that no side sign gives an attack away by itself."""
    if rng.random() < 0.15:
        yield start + rng.random() * LENGTH / 2, Traffic(count := between(rng, 1, 3_000), 80 * count, is_odd=True)
    if rng.random() < 0.15:
        yield start, ClientEvent(Activity.CONNECT, "laptop", "keeper", "10.9.0.7")
    if rng.random() < 0.1:
        for device in rng.sample(place.devices, 8):
            yield from reconnect(start + rng.random() * LENGTH, device)


ATTACKS: dict[Kind, Scene] = {
    Kind.REFUSED_LOGINS: guessing,
    Kind.NEW_LOGIN: stolen_login,
    Kind.IDLE_CONNECTIONS: exhaustion,
    Kind.TOPIC_SPRAY: spray,
    Kind.MALFORMED: fuzzing,
}
MISHAPS: tuple[Scene, ...] = (
    old_password,
    mistyped_password,
    power_cut,
    moved_device,
    installation,
    new_listeners,
    broken_firmware,
)
