"""Settings of a run, from flags and config.toml, with every mistake reported at once."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from respectra.errors import RespectraError, SettingsError

MAX_OUTPUT_BANDS = 1024

Method = Literal["submanifold", "submanifold-absolute", "linear", "affine", "pseudoinverse"]
LightMethod = Literal["spatio-spectral", "block-map", "pixel-map", "grey-world"]
InputKind = Literal["counts", "radiance", "reflectance"]
Layout = Literal["cube", "basis"]
LogFormat = Literal["auto", "plain", "json"]


class Patch(NamedTuple):
    x: Annotated[int, Field(ge=0)]
    y: Annotated[int, Field(ge=0)]
    width: Annotated[int, Field(gt=0)]
    height: Annotated[int, Field(gt=0)]
    reflectance: Annotated[float, Field(gt=0, le=2)] = 1.0


def _located(path: str, info: ValidationInfo) -> str:
    """Paths in a config file are relative to that file."""
    if "://" in path:
        return path
    return str(Path((info.context or {}).get("folder", ""), Path(path).expanduser()).absolute())


def _existing(path: str) -> str:
    if "://" not in path and not Path(path).exists():
        raise ValueError(f"there is no file {path}")
    return path


def _numbers(value: Any) -> Any:
    return re.split(r"\s*[,;:]\s*|\s+", value.strip()) if isinstance(value, str) else value


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else value


Location = Annotated[str, BeforeValidator(_as_text), Field(min_length=1), AfterValidator(_located)]
File = Annotated[Location, AfterValidator(_existing)]
Positive = Annotated[float, Field(gt=0)]
_lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Settings(BaseModel):
    """Everything that can differ between two runs. docs/settings.md explains each key."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    out: Location | None = None
    camera: File | None = None
    light: tuple[str, ...] = ("auto",)
    light_method: Annotated[LightMethod, _lower] = "spatio-spectral"
    pool_light: bool = False
    white_patch: Patch | None = None
    white: File | None = None
    dark: File | None = None
    panel: Annotated[float, Field(gt=0, le=2)] | File | None = None
    saturation: Positive | None = None
    input_kind: Annotated[InputKind | None, _lower] = None
    reflectance_scale: Positive | None = None
    samples: File | None = None
    library: File | None = None
    method: Annotated[Method, _lower] = "submanifold"
    wavelengths: Annotated[tuple[Positive, ...], BeforeValidator(_numbers)] = (400.0, 700.0, 10.0)
    layout: Annotated[Layout, _lower] = "cube"
    variable: str | None = None
    band_wavelengths: Annotated[tuple[Positive, ...] | None, BeforeValidator(_numbers)] = None
    band_pattern: str | None = None
    assume_linear: bool = False
    overwrite: bool = False
    scheduler: str | None = None
    threads: Annotated[int, Field(ge=1, le=1024)] | None = None
    chunk: Annotated[int, Field(ge=16, le=2048)] = 512
    settle: Annotated[float, Field(gt=0, le=3600)] = 1.0
    log_format: Annotated[LogFormat, _lower] = "auto"

    @model_validator(mode="before")
    @classmethod
    def _spell_keys_one_way(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        spelt = {key.strip().lower().replace("-", "_"): value for key, value in given.items()}
        if len(spelt) < len(given):
            raise ValueError("a key is given twice, in two spellings; keep one")
        return spelt

    @field_validator("light", mode="before")
    @classmethod
    def _find_lights(cls, given: Any, info: ValidationInfo) -> tuple[str, ...]:
        lights = [str(light) for light in (given if isinstance(given, list | tuple) else [given])]
        if [light.lower() for light in lights] == ["auto"]:
            return ("auto",)
        if not lights or "auto" in map(str.lower, lights):
            raise ValueError("give auto, one light, or a light for each shot")
        from respectra.spectral.lights import resolve_light

        files = [_located(light, info) for light in lights]
        found = tuple(f if Path(f).is_file() else n for f, n in zip(files, lights, strict=True))
        try:
            for light in found:
                resolve_light(light)
        except RespectraError as error:
            raise ValueError(str(error)) from None
        return found

    @field_validator("white_patch", mode="before")
    @classmethod
    def _split_patch(cls, given: Any) -> Any:
        parts = _numbers(given)
        if parts is not None and not (isinstance(parts, list | tuple) and len(parts) in (4, 5)):
            raise ValueError(f"{given!r} is not X,Y,WIDTH,HEIGHT or X,Y,WIDTH,HEIGHT,REFLECTANCE")
        return parts

    @field_validator("panel", mode="before")
    @classmethod
    def _number_or_file(cls, given: Any, info: ValidationInfo) -> Any:
        try:
            reflectance = float(given)
        except (TypeError, ValueError):
            return given and _existing(_located(str(given), info))
        if not 0 < reflectance <= 2:
            raise ValueError(f"{given} is not a reflectance; write 99% as 0.99")
        return reflectance

    @field_validator("wavelengths")
    @classmethod
    def _check_range(cls, given: tuple[float, ...]) -> tuple[float, ...]:
        if len(given) != 3 or not 2 <= (given[1] - given[0]) / given[2] < MAX_OUTPUT_BANDS:
            raise ValueError(f"give FIRST,LAST,STEP in nm, for 3 to {MAX_OUTPUT_BANDS} bands")
        return given

    def updated(self, changes: "Settings") -> Self:
        """These settings, with the keys that were given in `changes` in their place."""
        keys = changes.model_fields_set & set(Settings.model_fields)
        return self.model_copy(update={key: getattr(changes, key) for key in keys})


class Schedule(Settings):
    """A scheduled run. It takes the config's settings, and may change any."""

    name: Annotated[str, Field(pattern=r"^\w[\w .-]*$")]
    inputs: Annotated[
        tuple[Location, ...],
        BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
        Field(min_length=1),
    ]
    cron: str | None = None
    every: Annotated[float, Field(ge=1)] | None = None  # seconds
    timezone: str = "UTC"

    @model_validator(mode="after")
    def _has_one_clock(self) -> Self:
        if (self.cron is None) == (self.every is None):
            raise ValueError("give either cron or every")
        return self


class Config(Settings):
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65535)] = 4200
    schedule: tuple[Schedule, ...] = ()

    def of_schedule(self, name: str) -> Self:
        for schedule in self.schedule:
            if schedule.name == name:
                return self.updated(schedule)
        raise SettingsError(f"the config file has no schedule named {name!r}")


def load_settings(config: str | Path | None = None, /, **flags: Any) -> Config:
    """The config file's settings, with the flags that are not None in their place.

    >>> load_settings(white_patch="10,20,8,8,0.9").white_patch
    Patch(x=10, y=20, width=8, height=8, reflectance=0.9)
    """
    given = {key: value for key, value in flags.items() if value is not None}
    written = {} if config is None else _read_toml(Path(config))
    # A key that a flag replaces is not checked: the file that it names need not exist.
    written = {k: v for k, v in written.items() if k.lower().replace("-", "_") not in given}
    loaded, problems = [], []
    for values, file in ((written, config), (given, None)):
        try:
            folder = Path(file).parent if file else Path()
            loaded.append(Config.model_validate(values, context={"folder": folder}))
        except ValidationError as error:
            problems += [_explain(problem, file) for problem in error.errors()]
    if problems:
        raise SettingsError("\n".join(problems))
    return loaded[0].updated(loaded[1])


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}; name a TOML file with --config") from None
    except ValueError as error:
        raise SettingsError(
            f"{path}: not UTF-8 TOML: {error}; put text in quotes, and Windows paths in single ones"
        ) from None


def _explain(problem: Any, file: str | Path | None) -> str:
    where = list(problem["loc"])
    model: type[Settings] = Config
    prefix = f"{file}: " if file else "--"
    if len(where) > 1 and where[0] == "schedule":
        model, prefix, where = Schedule, f"{prefix}schedule {where[1] + 1}: ", where[2:]
    if not where:
        return prefix + str(problem["msg"]).removeprefix("Value error, ")
    key, found = str(where[0]), problem["input"]
    if problem["type"] == "extra_forbidden":
        cause = f"unknown key; {_nearest(key, list(model.model_fields))}"
    elif problem["type"] == "literal_error":
        annotation = model.model_fields[key].annotation
        choices = [c for part in get_args(annotation) for c in get_args(part) or [part]]
        names = [choice for choice in choices if isinstance(choice, str)]
        cause = f"{found!r} is not one of {', '.join(names)}; {_nearest(str(found), names)}"
    elif problem["type"] in ("value_error", "missing"):
        cause = problem["msg"].removeprefix("Value error, ")
    else:
        cause = f"{problem['msg'].replace('Input should', 'should')}, not {found!r}"
    return f"{prefix}{key if file else key.replace('_', '-')}: {cause}"


def _nearest(word: str, names: list[str]) -> str:
    close = difflib.get_close_matches(word, names, n=1, cutoff=0.5)
    return f"did you mean {close[0]}?" if close else "see docs/settings.md"
