"""Print the metrics of EXPERT and MASK, as a short script on SimpleITK and mikan-rs would."""

import sys

import mikan
import SimpleITK

images = (SimpleITK.ReadImage(path, SimpleITK.sitkUInt8) for path in sys.argv[1:])
metrics = ["dice", "precision", "recall", "hd", "hd95", "masd"]
print(mikan.Evaluator(*images).labels(1).metrics(metrics))
