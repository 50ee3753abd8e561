"""Mosquitto's log and counters, as a subscriber gets them."""

from support.traffic import message


def line(time, text, level="N"):
    return message(time, f"$SYS/broker/log/{level}", f"{time:.0f}: {text}")


def opened(time, address, port=40000):
    return line(time, f"New connection from {address}:{port} on port 1883.")


def connected(time, client, login, address, port=40000):
    text = f"New client connected from {address}:{port} as {client} (p2, c1, k60, u'{login}')."
    return [opened(time, address, port), line(time, text)]


def lost(time, client):
    return [line(time, f"Client {client} closed its connection.")]


def taken_over(time, client):
    return [line(time, f"Client {client} already connected, closing old connection.", "E")]


def refused(time, address):
    return [opened(time, address), line(time, "Client <unknown> disconnected, not authorised.")]


def counters(time, clients, uptime):
    return [
        message(time, "$SYS/broker/clients/connected", str(clients)),
        message(time, "$SYS/broker/uptime", f"{uptime:.0f} seconds"),
    ]
