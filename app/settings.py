"""What an operator can set, through PENCHANT_* environment variables."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, FiniteFloat, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.errors import InvalidInputError, describe_faults

ENV_PREFIX = "PENCHANT_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("penchant-data")
    database_url: SecretStr | None = None
    scale: Annotated[tuple[FiniteFloat, FiniteFloat] | None, NoDecode] = None
    like_threshold: FiniteFloat | None = None
    auto_train: bool = True
    threads: int | None = Field(None, ge=1, le=1024)
    dask_scheduler: str | None = None
    keep_versions: int = Field(5, ge=2)
    api_key: SecretStr | None = None
    host: str = "127.0.0.1"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()

    @field_validator("scale", mode="before")
    @classmethod
    def _split_scale(cls, given: object) -> object:
        if isinstance(given, str) and given.count("..") != 1:
            raise ValueError("Write the lowest and the highest rating as 1..5")
        return given.split("..") if isinstance(given, str) else given

    @field_validator("scale")
    @classmethod
    def _check_scale(cls, scale: tuple[float, float] | None) -> tuple[float, float] | None:
        if scale and scale[0] >= scale[1]:
            raise ValueError("The lowest rating comes first, as in 1..5")
        return scale

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_origins(cls, given: object) -> object:
        if isinstance(given, str):
            return [origin.rstrip("/") for origin in given.replace(",", " ").split()]
        return given

    @property
    def snapshot_dir(self) -> Path:
        return self.data_dir / "snapshots"

    @property
    def upload_dir(self) -> Path:
        return self.data_dir / "uploads"

    @property
    def key_file(self) -> Path:
        """Holds the admin key, if the service had to generate one."""
        return self.data_dir / "admin.key"


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = error.errors()
        for fault in faults:
            fault["loc"] = (f"{ENV_PREFIX}{fault['loc'][0]}".upper(),)
        raise InvalidInputError(describe_faults(faults)) from None
