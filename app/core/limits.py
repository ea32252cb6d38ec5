"""The largest input that lesionqc accepts. docs/data.md states the same figures."""

MAX_VOXELS = 300_000_000  # a 0.4 mm whole-head scan has 262 million
MAX_IMAGE_BYTES = 2 * 1024**3  # once inflated
MAX_UPLOAD_BYTES = 512 * 1024**2
MAX_TABLE_BYTES = 64 * 1024**2
MAX_REQUEST_BYTES = 16 * 1024**2
MAX_CASES = 200_000
MAX_METHODS = 50
MAX_NOTE_CHARS = 2_000
MAX_NAME_CHARS = 100
MAX_PICTURE_CACHE_BYTES = 4 * 1024**3
MAX_REGIONS = 5_000
MAX_ATLAS_VOXELS = 100_000_000  # in all of its regions, at 1 mm
