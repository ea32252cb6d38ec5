"""The stages of preparing a case, in order. Each imports its libraries when it runs."""

from .stage import IMAGES, Inputs, Output, Stage


def _score(inputs: Inputs) -> Output:
    from .score import score_case

    return Output(result=score_case(inputs.case, inputs.load()))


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


SCORE = Stage("score", 2, (*IMAGES, "hemisphere"), _score)
DRAW = Stage("draw", 3, IMAGES, _draw)
REGISTER = Stage("register", 1, ("scan", "contrast", "other_scans"), _register, slow=True)
NORMALISE = Stage(
    "normalise", 1, IMAGES, _normalise, (REGISTER,), slow=True, gives=("registration_poor",)
)
ABNORMALITY = Stage("abnormality", 1, ("scan", "contrast"), _map, (REGISTER,), slow=True)
_OPINIONS = ("normal_share", "missed_ml", "covers_normal_tissue", "missed_lesion")
OPINION = Stage("opinion", 1, IMAGES, _judge, (ABNORMALITY,), slow=True, gives=_OPINIONS)
STAGES = (SCORE, DRAW, REGISTER, NORMALISE, ABNORMALITY, OPINION)
TO_THE_MAP = (REGISTER, ABNORMALITY)
TO_STANDARD_SPACE = (REGISTER, NORMALISE)
SLOW_STAGES = tuple(stage for stage in STAGES if stage.slow)
