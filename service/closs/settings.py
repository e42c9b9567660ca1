"""Settings, from environment variables that begin with CLOSS_."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from closs.operations.limits import Limits, usable_cores


def _split_commas(given: Any) -> Any:
    if isinstance(given, str):
        return [item.strip() for item in given.split(",") if item.strip()]
    return given


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split_commas)]


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(
        env_prefix="CLOSS_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    database_url: str | None = Field(None, repr=False)
    workers: int = Field(default_factory=usable_cores, ge=0)
    api_keys: CommaList = Field([], repr=False)
    cors_origins: CommaList = []

    @property
    def limits(self) -> Limits:
        """The limits alone, safe to show and to hand to other processes."""
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})
