"""Whether the masks that lesionqc made still belong to the images that their case has."""

from collections.abc import Callable, Iterable, Mapping

from ..core.case import Basis, Source
from ..core.kinds import KINDS
from ..imaging.volume import Volume
from .loaded import LoadedMask

_OTHER_IMAGES = (
    "this correction was made on other images than the case has now. It is kept among the "
    "case's versions"
)
_OTHER_SCAN = "this mask was detected in another scan than the case has now; detect it again"


def basis_of(scan: Volume | None, contrast: str, masks: Iterable[LoadedMask | None]) -> Basis:
    """Return the digests of a scan, and of those masks that no review led to."""
    originals = (mask for mask in masks if mask and not KINDS[mask.kind].follows_review)
    readings = (mask.reading for mask in originals if mask.reading)
    digests = tuple(sorted({reading.mask.digest for reading in readings if reading.mask.count}))
    return Basis(scan.digest if scan else None, contrast if scan else "", digests)


def stale_masks(sources: Mapping[str, Source], basis: Callable[[], Basis]) -> dict[str, LoadedMask]:
    """Return, by method, what stands in for each mask that was made on other images."""
    return {
        method: LoadedMask(
            "missing",
            _OTHER_SCAN if KINDS[source.kind].automatic else _OTHER_IMAGES,
            kind=source.kind,
        )
        for method, source in sources.items()
        if source.basis and not source.basis.holds_for(basis())
    }
