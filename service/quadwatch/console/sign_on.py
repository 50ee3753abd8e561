"""The user whom an authenticating proxy vouches for."""

from ipaddress import ip_address

from fastapi import HTTPException, Request

from quadwatch.domain.accounts import AccessRole, Account, is_reserved
from quadwatch.settings.auth_proxy import AuthProxy

PEER = "quadwatch.peer"  # in the ASGI scope: who is connected. `client` may be what X-Forwarded-For claims
EVERYONE = "*"
LONGEST_NAME = 128


def vouched_for(request: Request, proxy: AuthProxy) -> Account | None:
    """None unless the proxy itself has sent the request, and names a user."""
    if not any(ip_address(request.scope[PEER]) in network for network in proxy.addresses):
        return None
    if not (name := _header(request, proxy.user_header)):
        return None
    if is_reserved(name) or len(name) > LONGEST_NAME or not name.isprintable():
        raise HTTPException(403, f"the proxy names the user {name[:LONGEST_NAME]!r}, which no one may be called here")
    groups = {EVERYONE, *(group.strip() for group in _header(request, proxy.groups_header).split(","))}
    granted: dict[AccessRole, tuple[str, ...]] = {
        "admin": proxy.admins,
        "operator": proxy.operators,
        "viewer": proxy.viewers,
    }
    for role, wanted in granted.items():
        if groups.intersection(wanted):
            return Account(name, role)
    raise HTTPException(403, f"{name} is in no group that may use this gateway; the setting auth_proxy lists those")


def _header(request: Request, name: str) -> str:
    values = request.headers.getlist(name)
    if len(values) > 1:  # one of them is the browser's own
        raise HTTPException(403, f"the header {name} came twice; the proxy must replace it, not add to it")
    return "".join(values).encode("latin-1").decode(errors="replace").strip()
