"""Single sign-on: a proxy in front of the console says who the user is."""

from typing import Annotated, Self

from pydantic import BeforeValidator, IPvAnyNetwork, StringConstraints, model_validator
from pydantic_settings import NoDecode

from quadwatch.settings.broker import split_list
from quadwatch.settings.section import Section

Header = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")]
Groups = Annotated[tuple[str, ...], NoDecode, BeforeValidator(split_list)]


class AuthProxy(Section):
    addresses: Annotated[tuple[IPvAnyNetwork, ...], NoDecode, BeforeValidator(split_list)] = ()
    user_header: Header = "X-Forwarded-User"
    groups_header: Header = "X-Forwarded-Groups"
    admins: Groups = ()
    operators: Groups = ()
    viewers: Groups = ()
    logout_url: Annotated[str, StringConstraints(pattern=r"^(https?://|/)")] | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.addresses) != bool(self.admins or self.operators or self.viewers):
            raise ValueError("give the proxy's addresses, and the groups that are admins, operators or viewers")
        if any(network.prefixlen == 0 for network in self.addresses):
            raise ValueError("addresses takes in every machine, so anyone could claim to be anyone; name the proxy")
        return self
