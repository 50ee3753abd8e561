"""Settings for labels, verdicts and blocking."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, FilePath, PositiveInt, SecretStr, StringConstraints, model_validator
from pydantic_settings import NoDecode

from quadwatch.settings.broker import split_list
from quadwatch.settings.section import Section

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Activity = Annotated[str, BeforeValidator(lambda text: " ".join(str(text).casefold().split()))]
AutoBlock = Annotated[Literal["off", "verdict", "high"], BeforeValidator(lambda text: str(text).strip().lower())]


class ResponseSettings(Section):
    vacant_activities: Annotated[tuple[Activity, ...], NoDecode, BeforeValidator(split_list)] = ()
    """The activity labels that mean an empty room. Without it, they are guessed."""
    mqtt_verdicts: bool = False
    """Whether operators may publish verdicts over MQTT."""
    block_username: Name | None = None
    """A second broker login, which may use `$CONTROL/dynamic-security/v1`."""
    block_password: SecretStr | None = None
    """Its password."""
    block_password_file: FilePath | None = None
    """A file that holds that password instead."""
    auto_block: AutoBlock = "off"
    """`verdict` blocks a login for an hour once its attack is confirmed. `high` also blocks gross poisoning at once."""
    auto_blocks_per_hour: PositiveInt = 3
    """Further automatic blocks are only recorded."""
    never_block: Annotated[tuple[Name, ...], NoDecode, BeforeValidator(split_list)] = ()
    """Logins that are never blocked, with `*` and `?`. The gateway's own never are."""

    @model_validator(mode="after")
    def _blocking_has_its_own_login(self) -> Self:
        if self.auto_block != "off" and self.block_username is None:
            raise ValueError("auto_block needs a broker login in block_username and block_password")
        if self.block_password and self.block_password_file:
            raise ValueError("give block_password or block_password_file, not both")
        if self.block_username is not None and self.block_username == getattr(self, "username", None):
            raise ValueError("block_username must differ from username: that login administers the broker")
        return self
