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
_MAX_TOLERANCE_MM = 100
_MAX_REVIEWS_NEEDED = 20
_MAX_REASONS = 50

LayoutName = Literal[
    "auto", "bids", "atlas1", "nnunet", "per-method", "flat", "per-case", "patterns"
]


def _checked_pattern(pattern: str) -> str:
    """Return a pattern with forward slashes. Refuse an unknown field, or a path outside."""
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
    """Return a colour as `#rrggbb`."""
    from PIL import ImageColor

    try:
        return "#" + bytes(ImageColor.getrgb(colour.strip())[:3]).hex()
    except ValueError:
        raise ValueError('must be a colour such as "orange" or "#ff8800"') from None


def _lower_if_text(setting: Any) -> Any:
    return setting.strip().lower() if isinstance(setting, str) else setting


_AnyLetterCase = BeforeValidator(_lower_if_text)
_OneOrMany = BeforeValidator(
    lambda setting: setting if isinstance(setting, list | tuple) else [setting]
)
Pattern = Annotated[str, Field(min_length=1), AfterValidator(_checked_pattern)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARS, pattern=r"^[^\x00-\x1f;]+$")]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ScanSettings(_Section):
    """`[scan]`: where the scans are, and which contrast is shown."""

    pattern: Pattern | None = None
    modality: Annotated[Literal["t1", "t2", "flair", "dwi", "adc", "ct"] | None, _AnyLetterCase] = (
        None
    )


class MaskSettings(_Section):
    """Where masks are, and which of their values are lesion."""

    pattern: Pattern | None = None
    threshold: Annotated[float, Field(ge=0)] | None = None
    labels: Annotated[tuple[Annotated[int, Field(gt=0)] | str, ...], _OneOrMany] = ()


class ExpertSettings(MaskSettings):
    """`[expert]`: how the masks that people drew are read and combined."""

    lesions: Annotated[Literal["all", "primary"], _AnyLetterCase] = "all"
    review: bool = False
    consensus: Annotated[Consensus | None, _AnyLetterCase] = None


class MethodSettings(MaskSettings):
    """`[methods.NAME]`: how a method's masks are read, aligned and shown."""

    label: Name | None = None
    colour: Annotated[str, AfterValidator(_as_hex)] | None = None
    space: Annotated[Literal["same", "voxels", "template"] | None, _AnyLetterCase] = None
    transform: Pattern | None = None
    moving: Annotated[Literal["scan", "mask"] | None, _AnyLetterCase] = None
    reference: Pattern | None = None
    compared: bool = True
    ignore: bool = False


UNSET = MethodSettings()  # of a method that the file does not name


class MetricsSettings(_Section):
    """`[metrics]`: how masks are scored."""

    surface_tolerance_mm: float = Field(default=TOLERANCE_MM, ge=0, le=_MAX_TOLERANCE_MM)


class FactsSettings(_Section):
    """`[facts]`: the table of facts about the cases, and its column of IDs."""

    table: str | None = None
    id: str | None = None


class ReviewSettings(_Section):
    """A lead can also choose these in a page. What the file sets wins."""

    reviews_needed: int = Field(default=1, ge=1, le=_MAX_REVIEWS_NEEDED)
    reasons: tuple[Name, ...] = Field(
        default=(
            "too large",
            "too small",
            "false cluster",
            "wrong side",
            "ventricle",
            "missed lesion",
        ),
        max_length=_MAX_REASONS,
    )
    hide: Annotated[tuple[Annotated[Secret, _AnyLetterCase], ...], _OneOrMany] = ()
    order: tuple[Name, ...] = ()


class Settings(_Section):
    """All of lesionqc.toml."""

    layout: Annotated[LayoutName, _AnyLetterCase] = "auto"
    scan: ScanSettings = ScanSettings()
    expert: ExpertSettings = ExpertSettings()
    methods: dict[Name, MethodSettings] = {}
    metrics: MetricsSettings = MetricsSettings()
    facts: FactsSettings = FactsSettings()
    review: ReviewSettings = ReviewSettings()


def read_settings(path: Path | None) -> Settings:
    """Return a file's settings, or the defaults without one. Any mistake is an InputError."""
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
        mistakes = "; ".join(_explain_mistake(mistake) for mistake in error.errors())
        raise InputError(f"{path}: {mistakes}") from None


def _explain_mistake(mistake: Any) -> str:
    """Return one of pydantic's errors as a sentence that names the key and what is allowed."""
    key_parts = [part for part in mistake["loc"] if isinstance(part, str)]
    key = ".".join(key_parts)
    if mistake["type"] != "extra_forbidden":
        return f"{key} is {mistake['input']!r}: {mistake['msg'].removeprefix('Value error, ')}"
    section: Any = (
        Settings.model_fields[key_parts[0]].annotation if len(key_parts) > 1 else Settings
    )
    section = get_args(section)[1] if key_parts[0] == "methods" else section
    return f"{key} is not a setting; the allowed keys are {', '.join(section.model_fields)}"
