"""Who uses the console and the API, and how much they may do."""

from typing import Literal, NamedTuple, get_args

AccessRole = Literal["viewer", "operator", "admin"]
ACCESS_ROLES: tuple[AccessRole, ...] = get_args(AccessRole)  # each may do all that those before it may


class Account(NamedTuple):
    name: str
    role: AccessRole

    def is_at_least(self, role: AccessRole) -> bool:
        return ACCESS_ROLES.index(self.role) >= ACCESS_ROLES.index(role)


def is_reserved(name: str) -> bool:
    """The audit log has these for the gateway itself, and for commands on its machine."""
    return name == "gateway" or name.endswith("@local")
