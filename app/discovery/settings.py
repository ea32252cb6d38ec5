"""lesionqc.toml: what a lab can set. The app reads it and never rewrites it."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..core.blinding import Secret
from ..core.case import TOLERANCE_MM, Consensus
from ..core.errors import InputError
from ..core.limits import MAX_NAME_CHARS, MAX_REQUEST_BYTES
from ..core.text import decode

SETTINGS_FILE = "lesionqc.toml"

LayoutName = Literal[
    "auto", "bids", "atlas1", "nnunet", "per-method", "flat", "per-case", "patterns"
]


def _check_pattern(pattern: str) -> str:
    for field in re.findall(r"\{(.*?)\}", pattern):
        if field not in ("case", "subject", "method"):
            raise ValueError(
                f"{{{field}}} is not known; a pattern may hold {{case}}, {{subject}} and {{method}}"
            )
    pattern = pattern.strip().replace("\\", "/").removeprefix("./")
    if pattern.startswith(("/", "../")):
        raise ValueError(
            "must be a path inside the study; name other folders with --scans, "
            "--tracings or --predictions"
        )
    return pattern


def _as_hex(colour: str) -> str:
    from PIL import ImageColor

    try:
        return "#" + bytes(ImageColor.getrgb(colour.strip())[:3]).hex()
    except ValueError:
        raise ValueError('must be a colour such as "orange" or "#ff8800"') from None


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


_AnyCase = BeforeValidator(_lower)
_OneOrMany = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Pattern = Annotated[str, Field(min_length=1), AfterValidator(_check_pattern)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARS, pattern=r"^[^\x00-\x1f;]+$")]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ScanSettings(_Section):
    pattern: Pattern | None = None
    modality: Annotated[Literal["t1", "t2", "flair", "dwi", "adc", "ct"] | None, _AnyCase] = None


class MaskSettings(_Section):
    pattern: Pattern | None = None
    threshold: Annotated[float, Field(ge=0)] | None = None
    labels: Annotated[tuple[Annotated[int, Field(gt=0)] | str, ...], _OneOrMany] = ()


class ExpertSettings(MaskSettings):
    lesions: Annotated[Literal["all", "primary"], _AnyCase] = "all"
    review: bool = False
    consensus: Annotated[Consensus | None, _AnyCase] = None


class MethodSettings(MaskSettings):
    label: Name | None = None
    colour: Annotated[str, AfterValidator(_as_hex)] | None = None
    space: Annotated[Literal["same", "voxels", "template"] | None, _AnyCase] = None
    transform: Pattern | None = None
    moving: Annotated[Literal["scan", "mask"] | None, _AnyCase] = None
    reference: Pattern | None = None
    compared: bool = True
    ignore: bool = False


UNSET = MethodSettings()


class MetricsSettings(_Section):
    surface_tolerance_mm: float = Field(default=TOLERANCE_MM, ge=0, le=100)


class FactsSettings(_Section):
    table: str | None = None
    id: str | None = None


class ReviewSettings(_Section):
    """A lead can also choose these in a page. What the file sets wins."""

    reviews_needed: int = Field(default=1, ge=1, le=20)
    reasons: tuple[Name, ...] = Field(
        default=(
            "too large",
            "too small",
            "false cluster",
            "wrong side",
            "ventricle",
            "missed lesion",
        ),
        max_length=50,
    )
    hide: Annotated[tuple[Annotated[Secret, _AnyCase], ...], _OneOrMany] = ()
    order: tuple[Name, ...] = ()


class Settings(_Section):
    layout: Annotated[LayoutName, _AnyCase] = "auto"
    scan: ScanSettings = ScanSettings()
    expert: ExpertSettings = ExpertSettings()
    methods: dict[Name, MethodSettings] = {}
    metrics: MetricsSettings = MetricsSettings()
    facts: FactsSettings = FactsSettings()
    review: ReviewSettings = ReviewSettings()


def read_settings(path: Path | None) -> Settings:
    if path is None:
        return Settings()
    try:
        with path.open("rb") as file:
            text = decode(file.read(MAX_REQUEST_BYTES), path.name)
        return Settings.model_validate(tomllib.loads("\n".join(text.splitlines())))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        advice = 'text goes in straight "quotes", paths use /, and numbers a decimal point'
        raise InputError(f"{path}: {error}; {advice}") from None
    except ValidationError as error:
        mistakes = "; ".join(_explain(mistake) for mistake in error.errors())
        raise InputError(f"{path}: {mistakes}") from None


def _explain(mistake: Any) -> str:
    place = [part for part in mistake["loc"] if isinstance(part, str)]
    key = ".".join(place)
    if mistake["type"] != "extra_forbidden":
        return f"{key} is {mistake['input']!r}: {mistake['msg'].removeprefix('Value error, ')}"
    section: Any = Settings.model_fields[place[0]].annotation if len(place) > 1 else Settings
    section = get_args(section)[1] if place[0] == "methods" else section
    return f"{key} is not a setting; the allowed keys are {', '.join(section.model_fields)}"
