"""A first lesionqc.toml, whose examples are made from a survey of the folder."""

import json
import re
from collections import Counter
from pathlib import Path

from ..core.case import Source
from ..core.errors import InputError
from ..core.kinds import HAND_DRAWN
from .settings import ReviewSettings
from .survey import Survey


def write_settings(surveyed: Survey, target: Path) -> None:
    """Write a new lesionqc.toml whose examples fit the surveyed folder."""
    try:
        with target.open("x", encoding="utf-8") as file:
            file.write(_settings_text(surveyed))
    except FileExistsError:
        raise InputError(f"{target} exists, and lesionqc never rewrites it") from None
    except OSError as error:
        raise InputError(
            f"{target} cannot be written: {error.strerror}. "
            "To keep it outside the study, name another file with --settings"
        ) from None


def _settings_text(surveyed: Survey) -> str:
    def pattern(sources: list[tuple[str, Source | None]], example: str) -> str:
        """Return a line with the commonest path, with the case's ID taken out."""
        paths = Counter(
            source.paths[0].replace(case, "{case}") for case, source in sources if source
        )
        commonest, count = paths.most_common(1)[0] if paths else (example, 0)
        return (
            f"# pattern = {_quoted(commonest if count > 1 or '{case}' in commonest else example)}"
        )

    cases = surveyed.cases.values()
    lines = [
        f"# {len(cases):,} cases were found. Lines that start with # change nothing.",
        "# A pattern fits the end of a path. It may hold *, **/, {case}, {subject} and {method}.",
        "",
        "[scan]",
        pattern([(case.id, case.scan) for case in cases], "*_T1w.nii.gz"),
        '# modality = "t1"  # where a case has several: t1, t2, flair, dwi, adc or ct',
        "",
        "[expert]",
        pattern(
            [(case.id, case.expert or case.masks.get(HAND_DRAWN.key)) for case in cases],
            "*_lesion.nii.gz",
        ),
        '# lesions = "primary"  # of several lesion files, the first alone',
    ]
    for number, method in enumerate(
        method for method in surveyed.methods if method.treatment.automatic
    ):
        key = method.key if re.fullmatch(r"[A-Za-z0-9_-]+", method.key) else _quoted(method.key)
        lines += ["", f"[methods.{key}]", f"label = {_quoted(method.label)}"]
        lines.append(
            pattern([(case.id, case.masks.get(method.key)) for case in cases], "*_mask.nii.gz")
        )
        if not number:
            lines += [
                '# colour = "orange"',
                "# threshold = 0.5  # lesion is what lies above it",
                "# labels = [1]  # or these values",
                '# space = "same"  # it is in the expert\'s space, although its grid differs',
                '# transform = "iy_*.nii"  # or this brings it back to native space',
                "# compared = false  # show and score it, but keep it out of the tests",
            ]
    lines += ["", "[facts]", f"# table = {_quoted(surveyed.facts.table or 'participants.tsv')}"]
    lines += ["", "[review]", "# reviews_needed = 2"]
    lines.append(f"# reasons = {json.dumps(ReviewSettings().reasons[:3])}")
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
