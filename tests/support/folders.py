"""Simulated folders as labs lay them out, each with the truth about every file."""

import gzip
import random
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np

from lesionqc.core.case import Roots
from lesionqc.discovery.settings import Settings
from lesionqc.discovery.survey import survey
from tests.support.images import SCAN, cube, image

# Many of these words are in none of the reader's lists, on purpose.
SCANS = "t1 T1w MPRAGE anat scan brain T1_native Bild irm imagen obraz görüntü 画像 struct vol"
CONTRASTS = "flair FLAIR T2 dwi ADC b1000 t2star swi"
EXPERTS = (
    "expert manual GT ground_truth lesion lesion_mask mask label tracing Läsion_manuell lesión "
    "rater1 lesion_AB seg_manual maska_eksperta uzman 病変 roi truth annotation drawn_v2 les"
)
METHODS = (
    "LINDA nnunet unet3d pred prediction auto_seg model_a SwinUNETR segresnet_out DeepMedic "
    "Vorhersage tahmin wynik 予測 mytool ensemble_v3 baseline_run exp42 lesion_pred cnn_2024"
)
BRAINS = "brainmask brain_mask bet_mask Mask icv Hirnmaske"
SURNAMES = "alpha bravo charlie delta echo foxtrot golf hotel india juliett kilo lima"
ID_STYLES = (
    "P{n:02}", "sub-{n:03}", "{n:03}", "{n}", "patient_{n}", "Subject {n:02}", "M2{n:03}",
    "r00{site}s{n:03}", "STR-{site:02}-{n:04}", "{letters}{n:02}", "case{n:04}", "Pat.{n}",
    "{word}", "{letters}", "ID_{n:05}", "患者{n}", "{n:02}_{letters}", "{hex}", "2021_{n:03}",
)  # fmt: skip
SESSIONS = (("ses-1", "ses-2"), ("visit1", "visit2"), ("pre", "post"), ("tp1", "tp2"))
# {top} is a site's folder or nothing, {id} the case, {visit} its session, {name} the series.
LAYOUTS = (
    "{top}{id}/{visit/}{name}",
    "{top}{id}/{visit/}{id}{_}{name}",
    "{top}{id}/{visit/}{name}{_}{id}",
    "{top}{id}/{visit/}{name}/{id}",
    "{top}{id}/{visit/}nifti/{id}{_}{visit_}{name}",
    "{top}{name}/{id}{_visit}",
    "{name}/{top}{id}{_}{visit_}{name}",
    "{name}/{id}/{visit/}{name}",
    "{name}/{name}{_}{id}{_visit}",
    "{top}{id}{_}{visit_}{name}",
    "{name}{_}{id}{_visit}",
)
APART = (
    "predictions/{name}/{id}{_visit}",
    "derivatives/{name}/{id}/{visit/}{id}{_}seg",
    "results/{name}/fold_{fold}/{id}{_visit}",
    "{name}/out{_}{id}{_visit}",
)


@dataclass(frozen=True)
class File:
    kind: str  # scan, expert, method, probability, copy, brain, tissue, field or clutter
    case: int
    series: str


@cache
def content(kind, case, number, millimetres, packed):
    """Each case has its own lesion, and each series its own outline of it."""
    rng = np.random.default_rng([case, number])
    lesion = cube((case % 7, case // 7 % 7 + 1, 3))
    lesion[2 + case % 7 : 4 + case % 7, case // 7 % 7 + 3, 9 : 10 + number] = 1
    inside = SCAN > 0
    values = {
        "scan": inside * rng.integers(300, 900, SCAN.shape, np.int16),
        "brain": inside.astype(np.uint8),
        "tissue": inside * rng.random(SCAN.shape, np.float32),
        "field": np.float32(np.moveaxis(np.indices(SCAN.shape), 0, -1)[:, :, :, None]),
        "probability": lesion * rng.uniform(0.55, 1, SCAN.shape).astype(np.float32),
    }.get(kind, lesion)
    whole = image(values, np.diag([millimetres] * 3 + [1])).to_bytes()
    return gzip.compress(whole, 1) if packed else whole


def write(root, files, millimetres=6):
    numbers = {name: n for n, name in enumerate(dict.fromkeys(f.series for f in files.values()))}
    for path, file in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        data = content(file.kind, file.case, numbers[file.series], millimetres, path.endswith("gz"))
        (root / path).write_bytes(b"notes" if file.kind == "clutter" else data)
    return root


def generate(seed):
    """Return a folder's files by path."""
    rng = random.Random(seed)
    subjects = _subjects(rng)
    visits = rng.choice(SESSIONS) if rng.random() < 0.15 else ("",)
    sites = rng.choice([("",)] * 5 + [("site1/", "site2/"), ("Nord/", "Süd/"), ("train/", "test/")])
    layout, mark = rng.choice(LAYOUTS), rng.choice("___-. ")
    suffix, gaps = rng.choice([".nii.gz"] * 3 + [".nii"]), rng.choice([0, 0, 0.1, 0.3])
    above = rng.choice(["", "", "", "data/", "Studie 2021/Daten/"])
    files, layouts = {}, {}
    for kind, name, series in _series(rng):
        series_layout = rng.choice(APART) if kind == "method" and rng.random() < 0.3 else layout
        # A probability map lies beside its mask.
        series_layout = layouts.setdefault(series, series_layout)
        prefix = series_layout != layout and rng.choice(["", "", "", "case_"])
        for place, subject in enumerate(subjects):
            for turn, visit in enumerate(visits):
                if place > 1 and kind != "probability" and rng.random() < gaps:
                    continue
                fields = {
                    "top": sites[place % len(sites)],
                    "id": (prefix or "") + subject,
                    "name": name,
                    "fold": str(place % 3),
                    "visit/": visit and f"{visit}/",
                    "visit_": visit and f"{visit}_",
                    "_visit": visit and f"_{visit}",
                    "_": mark,
                }
                path = series_layout
                for field, value in fields.items():
                    path = path.replace(f"{{{field}}}", value)
                files[above + path + suffix] = File(kind, place * len(visits) + turn, series)
    for name in rng.sample(["notes.txt", "README", ".DS_Store", "qc/overview.png"], 2):
        files[name] = File("clutter", 0, "")
    if rng.random() < 0.2:
        files[f"templates/MNI152_T1_1mm{suffix}"] = File("scan", 40, "template")
    return files


def _subjects(rng):
    style, count = rng.choice(ID_STYLES), rng.choice([2, 3, 4, 4, 5, 6, 9, 12])
    numbers = rng.sample(range(1, rng.choice([15, 40, 400])), count)
    words = rng.sample(SURNAMES.split(), count)
    return list(
        dict.fromkeys(
            style.format(
                n=n,
                site=rng.randint(1, 3),
                letters="".join(rng.choices("BFHJKLNPQVWXZ", k=rng.choice([2, 3]))),
                word=word,
                hex=f"{rng.getrandbits(32):08x}",
            )
            for n, word in zip(numbers, words, strict=True)
        )
    )


def _series(rng):
    chosen = [("scan", rng.choice(SCANS.split()))]
    chosen += [("scan", name) for name in rng.sample(CONTRASTS.split(), rng.choice([0, 0, 1, 2]))]
    chosen += [("expert", rng.choice(EXPERTS.split()))] * (rng.random() < 0.8)
    chosen += [("brain", rng.choice(BRAINS.split()))] * (rng.random() < 0.25)
    chosen += [("tissue", rng.choice(["c1", "gm_prob", "p0"]))] * (rng.random() < 0.1)
    taken = set()
    for kind, name in chosen:
        if name.casefold() not in taken:
            taken.add(name.casefold())
            yield kind, name, name
    for name in rng.sample(METHODS.split(), rng.choice([1, 1, 2, 3])):
        yield "method", name, name
        if rng.random() < 0.15:
            yield "probability", f"{name}_prob", name


def read(root, pinned=None, change=None, **options):
    return survey(Roots(root, root / ".state"), Settings(), None, pinned, change=change, **options)


def paths_of(case):
    several = (case.masks, case.other_scans, case.other_experts, case.probabilities)
    sources = [
        case.scan,
        case.expert,
        case.brain,
        *(s for by_name in several for s in by_name.values()),
    ]
    return [path for source in sources if source for path in source.paths]


def mistakes(survey, files):
    """Return how a reading differs from the truth, in words."""
    wrong, keys, seen = [], defaultdict(set), {}
    for case in survey.cases.values():
        roles = [("scan", s) for s in (case.scan, *case.other_scans.values()) if s]
        roles += [("expert", s) for s in (case.expert, *case.other_experts.values()) if s]
        roles += [(source.kind, source) for source in case.masks.values()]
        for kind, source in roles:
            seen |= dict.fromkeys(source.paths, kind)
            if source.problem:
                wrong.append(source.problem)
        if len({files[path].case for _, source in roles for path in source.paths}) > 1:
            wrong.append(f"case {case.id} mixes people")
        for key, source in case.masks.items():
            keys[key].add(files[source.paths[0]].series)
    needed = {p: f for p, f in files.items() if f.kind in ("scan", "expert", "method")}
    needed = {path: file for path, file in needed.items() if file.series != "template"}
    with_scan = {file.case for path, file in needed.items() if seen.get(path) == "scan"}
    with_mask = {(file.case, file.series) for file in needed.values()}
    for path, file in files.items():
        if path in needed and seen.get(path) != file.kind:
            # Of two scans with one contrast, one is enough.
            if not (file.kind == "scan" and file.case in with_scan and path not in seen):
                wrong.append(f"{path} is {seen.get(path, 'unused')}, not {file.kind}")
        elif path not in needed and path in seen:
            is_only_form = file.kind == "probability" and (file.case, file.series) not in with_mask
            wrong += [f"{path} is taken for {seen[path]}"] * (not is_only_form)
    cases = {file.case for path, file in files.items() if path in needed or path in seen}
    if len(survey.cases) != len(cases):
        wrong.append(f"{len(survey.cases)} cases, not {len(cases)}")
    if sum(map(len, keys.values())) != len(keys) or len(set().union(*keys.values())) != len(keys):
        wrong.append(f"the methods are {dict(keys)}")
    return wrong


def outcome(root, files):
    """Return `right`, `asked` (right after one answer), `warned` or `silent`, with the mistakes."""
    survey = read(root)
    asked = [row for row in survey.series if row.question]
    wrong = mistakes(survey, files)
    if not (wrong or asked):
        return "right", []
    if asked:
        row = next((row for row in asked if files[row.example].kind == "expert"), asked[0])
        kind = files[row.example].kind
        role = kind if kind in ("scan", "expert", "method", "brain") else "ignored"
        survey = read(root, survey.mapping, lambda mapping: mapping.with_role(row.series, role))
        if not (wrong := mistakes(survey, files)):
            return "asked", []
    is_told = survey.problems or any(row.question for row in survey.series)
    is_told = is_told or any(s.problem for c in survey.cases.values() for s in c.masks.values())
    return "warned" if is_told else "silent", wrong


def of_tree(tree):
    """Return the files of an entry of a table of trees."""
    files, serial, last = {}, 100, ""
    for pattern, kind in tree["files"].items():
        if kind in ("expert", "method"):
            last = pattern
        series = last if kind in ("probability", "same mask") else pattern
        series = "expert" if kind in ("expert", "copy") else series
        for k, case in enumerate(tree["ids"]):
            serial += 7
            path = pattern.replace("{id}", case).replace("{k}", str(k)).replace("{n}", str(serial))
            files[path] = File(kind, k, series)
    return files
