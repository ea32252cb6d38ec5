"""Run the quick stages of every case of STUDY, with no database and no pool."""

import sys
from pathlib import Path

from lesionqc.core.case import Roots
from lesionqc.pipeline.stage import run_stages
from lesionqc.pipeline.stages import STAGES
from lesionqc.services.preparation.scanning import scan

study = Path(sys.argv[1])
quick_stages = tuple(stage for stage in STAGES if not stage.slow)
cases = scan(study).cases
for case in cases.values():
    run_stages(quick_stages, case, Roots(study, study), cases_due=len(cases))
