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
    mqtt_verdicts: bool = False
    block_username: Name | None = None
    block_password: SecretStr | None = None
    block_password_file: FilePath | None = None
    auto_block: AutoBlock = "off"
    auto_blocks_per_hour: PositiveInt = 3
    never_block: Annotated[tuple[Name, ...], NoDecode, BeforeValidator(split_list)] = ()

    @model_validator(mode="after")
    def _blocking_has_its_own_login(self) -> Self:
        if self.auto_block != "off" and self.block_username is None:
            raise ValueError("auto_block needs a broker login in block_username and block_password")
        if self.block_password and self.block_password_file:
            raise ValueError("give block_password or block_password_file, not both")
        if self.block_username is not None and self.block_username == getattr(self, "username", None):
            raise ValueError("block_username must differ from username: that login administers the broker")
        return self
