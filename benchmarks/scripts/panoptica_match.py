"""Match the lesions of EXPERT and MASK. Print their F1, the count's error and the CPU seconds."""

import sys
import time

import nibabel as nib
import numpy as np
import panoptica

_MIN_MATCHING_IOU = 0.25  # as for `lesion_f1_matched`

evaluator = panoptica.Panoptica_Evaluator(
    expected_input=panoptica.InputType.SEMANTIC,
    instance_approximator=panoptica.ConnectedComponentsInstanceApproximator(),
    instance_matcher=panoptica.NaiveThresholdMatching(matching_threshold=_MIN_MATCHING_IOU),
)
started = time.process_time()
expert, mask = (
    np.uint8(np.asarray(nib.Nifti1Image.from_filename(path).dataobj) > 0) for path in sys.argv[1:]
)
matches = evaluator.evaluate(mask, expert, verbose=False)["ungrouped"]
count_error = matches.n_pred_instances - matches.n_ref_instances
print(matches.rq, count_error, time.process_time() - started)
