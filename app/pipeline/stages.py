"""The stages of preparing a case, in order. Each imports its libraries when it runs."""

from .stage import IMAGES, Inputs, Output, Stage


def _score(inputs: Inputs) -> Output:
    from .score import score_case

    case, locate = inputs.case, inputs.roots.locate
    masks_due = inputs.cases_due * len(case.masks)
    return Output(result=score_case(case, inputs.load(), locate, masks_to_score=masks_due))


def _draw(inputs: Inputs) -> Output:
    from .draw import draw_case

    return Output(files=draw_case(inputs.load()))


def _register(inputs: Inputs) -> Output:
    from .register import register_case

    return register_case(inputs.case, inputs.roots.locate)


def _normalise(inputs: Inputs) -> Output:
    from .register import normalise_case

    return normalise_case(inputs.load(), inputs.files[REGISTER.name])


def _map(inputs: Inputs) -> Output:
    from .detect import map_case

    return map_case(inputs.case, inputs.roots.locate, inputs.files[REGISTER.name])


def _judge(inputs: Inputs) -> Output:
    from .detect import judge_case

    mapped = inputs.files[ABNORMALITY.name]
    return judge_case(inputs.load(), mapped) if mapped else Output()


def _list_lesions(inputs: Inputs) -> Output:
    from .details import list_lesions

    return list_lesions(inputs.load()) if inputs.case.expert else Output()


def _sweep(inputs: Inputs) -> Output:
    from .details import sweep_case

    case = inputs.case
    return sweep_case(case, inputs.load(), inputs.roots.locate) if case.expert else Output()


SCORE = Stage(
    "score", 3, (*IMAGES, "hemisphere", "other_experts", "probabilities", "tolerance_mm"), _score
)
DRAW = Stage("draw", 3, IMAGES, _draw)
REGISTER = Stage("register", 2, ("scan", "contrast", "other_scans"), _register, slow=True)
NORMALISE = Stage(
    "normalise", 1, IMAGES, _normalise, (REGISTER,), slow=True, gives=("registration_poor",)
)
ABNORMALITY = Stage("abnormality", 1, ("scan", "contrast"), _map, (REGISTER,), slow=True)
_OPINIONS = ("normal_share", "missed_ml", "covers_normal_tissue", "missed_lesion")
OPINION = Stage("opinion", 1, IMAGES, _judge, (ABNORMALITY,), slow=True, gives=_OPINIONS)
LESIONS = Stage("lesions", 1, IMAGES, _list_lesions, slow=True, goes_first=True)
SWEEP = Stage("sweep", 1, (*IMAGES, "probabilities"), _sweep, slow=True, goes_first=True)
STAGES = (SCORE, DRAW, LESIONS, SWEEP, REGISTER, NORMALISE, ABNORMALITY, OPINION)
TO_THE_MAP = (REGISTER, ABNORMALITY)
TO_STANDARD_SPACE = (REGISTER, NORMALISE)
ANATOMY = (REGISTER, NORMALISE, ABNORMALITY, OPINION)
