"""The stages of preparing a case, in order. Each imports its libraries when it runs."""

from .stage import IMAGES, Inputs, Output, Stage


def _score(inputs: Inputs) -> Output:
    from .score import score_case

    return Output(result=score_case(inputs.case, inputs.load()))


def _draw(inputs: Inputs) -> Output:
    from .draw import draw_case

    return Output(files=draw_case(inputs.load()))


SCORE = Stage("score", 2, (*IMAGES, "hemisphere"), _score)
DRAW = Stage("draw", 3, IMAGES, _draw)
STAGES = (SCORE, DRAW)
