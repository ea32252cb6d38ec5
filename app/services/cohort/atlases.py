"""The atlases that a lab keeps with its study, and each lesion's load on their regions."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from cachetools import LRUCache, cached

from ...anatomy.atlas import Atlas
from ...core.anatomy import Location
from ...core.blinding import Public, RevealsMetrics
from ...core.errors import ConflictError, InputError, NotFoundError
from ...core.words import EXPERT
from ...discovery.listing import stem_of
from ...imaging.grid import Array
from ...store import anatomy, cases, values
from ...store.database import Database
from ...store.records import StoredAtlas
from ..access.user import User
from ..access.visibility import Visibility
from .atlas_files import ReadAtlas, read_atlas
from .standard_masks import StandardMasks

_MAIN_REGIONS = 3  # that are named for each mask
_CACHED_ATLASES = 2
_LOAD_CACHE_BYTES = 128 * 1024**2
_BYTES_PER_CACHE_ENTRY = 200  # allowed for its key and the array's header


@dataclass(frozen=True)
class KeptAtlas:
    """An atlas of the study, without its voxels."""

    id: Public[int]
    name: Public[str]
    description: Public[str]


@dataclass(frozen=True)
class MainRegions:
    """The regions that hold most of one mask."""

    method: Public[str]  # or "expert"
    label: Public[str]
    regions: RevealsMetrics[dict[str, float] | None] = None  # each one's share of the lesion


class Atlases:
    def __init__(self, db: Database, state: Path, masks: StandardMasks) -> None:
        self._db, self._state, self._masks = db, state, masks
        self._read_cached = cached(LRUCache(_CACHED_ATLASES), condition=threading.Condition())(
            self._read
        )
        self._loads: LRUCache[tuple[str, str], Array] = LRUCache(
            _LOAD_CACHE_BYTES, lambda load: load.nbytes + _BYTES_PER_CACHE_ENTRY
        )
        self._loads_lock = threading.Lock()

    def newest_first(self) -> list[KeptAtlas]:
        """Return the study's atlases, newest first. The newest serves wherever none is named."""
        with self._db.read() as session:
            return [_describe(record) for record in anatomy.atlases(session)]

    def keep(self, user: User, named_atlas: ReadAtlas, name: str = "") -> KeptAtlas:
        """Return an atlas's row, after storing the atlas if the study does not have it yet."""
        user.require("lead")
        name = name.strip() or named_atlas.name
        digest, content = named_atlas.atlas.digest, named_atlas.atlas.to_bytes()
        with self._db.write() as session:
            record = next((row for row in anatomy.atlases(session) if row.name == name), None)
            if record is None:
                record = StoredAtlas(
                    name=name,
                    description=named_atlas.in_words,
                    digest=digest,
                    content=content,
                    user_id=user.id,
                )
                session.add(record)
                session.flush()
                values.note_change(session)
            elif record.digest != digest:
                raise ConflictError(f"another atlas is named {name}; remove that one first")
            return _describe(record)

    def upload(self, user: User, contents: Mapping[str, bytes], name: str = "") -> KeptAtlas:
        """Return the row of an atlas that is stored from uploaded files, given by their names.

        They are an image with at most one table, or an image for each region.
        """
        user.require("lead")
        with TemporaryDirectory(dir=self._state) as scratch:
            folder = Path(scratch, "regions")
            folder.mkdir()
            for file_name, content in contents.items():
                (folder / file_name).write_bytes(content)
            images = [folder / file_name for file_name in contents if stem_of(file_name)]
            tables = [folder / file_name for file_name in contents if not stem_of(file_name)]
            is_one_image = len(images) == 1
            if not images or len(tables) > (1 if is_one_image else 0):
                raise InputError("send one image with at most one table, or one image per region")
            named_atlas = read_atlas(images[0], *tables) if is_one_image else read_atlas(folder)
        return self.keep(user, named_atlas, name)

    def remove(self, user: User, atlas_id: int) -> None:
        """Remove an atlas, if the study has it."""
        user.require("lead")
        with self._db.write() as session:
            if record := anatomy.get_atlas(session, atlas_id):
                session.delete(record)
                values.note_change(session)

    def get(self, atlas_id: int | None = None) -> tuple[KeptAtlas, Atlas]:
        """Return an atlas's row and its regions, by default of the newest."""
        with self._db.read() as session:
            record = next(
                (row for row in anatomy.atlases(session) if atlas_id in (None, row.id)), None
            )
        if record is None:
            raise NotFoundError("the study has no such atlas; a lead adds one on the Cohort page")
        return _describe(record), self._read_cached(record.id, record.digest)

    def load_mm3(self, atlas: Atlas, case: str, location: Location) -> Array:
        """Return the volume in mm³ of a mask in each region, shape (regions,)."""
        with self._loads_lock:
            load = self._loads.get((atlas.digest, location.file))
        if load is None:
            load = atlas.load_mm3(self._masks.read(case, location))
            with self._loads_lock:
                self._loads[atlas.digest, location.file] = load
        return load

    def main_regions(self, user: User, case: str) -> list[MainRegions]:
        """Return where each of a case's masks mostly lies, by the newest atlas."""
        with self._db.read() as session:
            row, masks = cases.get(session, case), cases.masks_of(session, [case])[case]
            methods = Visibility.of(session, user, case).visible_methods(case).values()
        locations = [(EXPERT, "Expert", row.expert_location)]
        locations += [
            (method.name, method.label, masks[method.key].location)
            for method in methods
            if method.key in masks
        ]
        if not self.newest_first():
            return []
        _, atlas = self.get()
        return [
            MainRegions(name, label, self._largest_shares(atlas, case, location))
            for name, label, location in locations
            if location
        ]

    def _largest_shares(self, atlas: Atlas, case: str, location: Location) -> dict[str, float]:
        """Return the share of a mask in each of its main regions, by name and largest first."""
        load = self.load_mm3(atlas, case, location)
        return {
            atlas.names[region]: round(load[region] / location.volume_mm3, 3)
            for region in np.argsort(-load, kind="stable")[:_MAIN_REGIONS]
            if load[region]
        }

    def _read(self, atlas_id: int, digest: str) -> Atlas:
        """Return an atlas from the database. `digest` is there only to key the cache."""
        with self._db.read() as session:
            if content := anatomy.atlas_content(session, atlas_id):
                return Atlas.from_bytes(content)
        raise NotFoundError("that atlas has just been removed")


def _describe(record: StoredAtlas) -> KeptAtlas:
    return KeptAtlas(record.id, record.name, record.description)
