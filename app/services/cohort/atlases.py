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
from ...discovery.walk import stem_of
from ...imaging.grid import Array
from ...store import anatomy, cases, values
from ...store.database import Database
from ...store.records import StoredAtlas
from ..access.user import User
from ..access.visibility import Visibility
from .atlas_files import ReadAtlas, read_atlas
from .standard_masks import StandardMasks

_MAIN_REGIONS = 3


@dataclass(frozen=True)
class KeptAtlas:
    id: Public[int]
    name: Public[str]
    description: Public[str]


@dataclass(frozen=True)
class MainRegions:
    method: Public[str]  # or "expert"
    label: Public[str]
    regions: RevealsMetrics[dict[str, float] | None] = None  # each one's share of the lesion


class Atlases:
    def __init__(self, db: Database, state: Path, masks: StandardMasks) -> None:
        self._db, self._state, self._masks = db, state, masks
        self._opened = cached(LRUCache(2), condition=threading.Condition())(self._open)
        self._loads: LRUCache[tuple[str, str], Array] = LRUCache(
            2**27, lambda load: load.nbytes + 200
        )
        self._lock = threading.Lock()

    def kept(self) -> list[KeptAtlas]:
        """Return them with the newest first. That one serves wherever none is named."""
        with self._db.read() as session:
            return [
                KeptAtlas(own.id, own.name, own.description) for own in anatomy.atlases(session)
            ]

    def keep(self, user: User, read: ReadAtlas, name: str = "") -> KeptAtlas:
        user.require("lead")
        name, content = name.strip() or read.name, read.atlas.to_bytes()
        with self._db.write() as session:
            if same := next((own for own in anatomy.atlases(session) if own.name == name), None):
                if same.digest != read.atlas.digest:
                    raise ConflictError(f"another atlas is named {name}; remove that one first")
            else:
                same = StoredAtlas(
                    name=name,
                    description=read.in_words,
                    digest=read.atlas.digest,
                    content=content,
                    user_id=user.id,
                )
                session.add(same)
                session.flush()
                values.note_change(session)
            return KeptAtlas(same.id, same.name, same.description)

    def upload(self, user: User, files: Mapping[str, bytes], name: str = "") -> KeptAtlas:
        """Keep an image with its table, or several images as a folder of regions."""
        user.require("lead")
        with TemporaryDirectory(dir=self._state) as scratch:
            folder = Path(scratch, "regions")
            folder.mkdir()
            for file, content in files.items():
                (folder / file).write_bytes(content)
            images = [folder / file for file in files if stem_of(file)]
            tables = [folder / file for file in files if not stem_of(file)]
            if not images or len(tables) > (len(images) == 1):
                raise InputError("send one image with at most one table, or one image per region")
            read = read_atlas(images[0], *tables) if len(images) == 1 else read_atlas(folder)
        return self.keep(user, read, name)

    def remove(self, user: User, atlas: int) -> None:
        user.require("lead")
        with self._db.write() as session:
            if stored := anatomy.get_atlas(session, atlas):
                session.delete(stored)
                values.note_change(session)

    def get(self, atlas: int | None = None) -> tuple[KeptAtlas, Atlas]:
        with self._db.read() as session:
            stored = next(
                (own for own in anatomy.atlases(session) if atlas in (None, own.id)), None
            )
        if stored is None:
            raise NotFoundError("the study has no such atlas; a lead adds one on the Cohort page")
        return KeptAtlas(stored.id, stored.name, stored.description), self._opened(
            stored.id, stored.digest
        )

    def load_mm3(self, atlas: Atlas, case: str, location: Location) -> Array:
        """Return the volume of a mask in each region."""
        with self._lock:
            load = self._loads.get((atlas.digest, location.file))
        if load is None:
            load = atlas.load_mm3(self._masks.read(case, location))
            with self._lock:
                self._loads[atlas.digest, location.file] = load
        return load

    def main_regions(self, user: User, case: str) -> list[MainRegions]:
        """Return where each of a case's masks mostly lies, by the newest atlas."""
        with self._db.read() as session:
            row, masks = cases.get(session, case), cases.masks_of(session, [case])[case]
            shown = Visibility.of(session, user, case).visible_methods(case).values()
        located = [(EXPERT, "Expert", row.expert_location)]
        located += [
            (own.name, own.label, masks[own.key].location) for own in shown if own.key in masks
        ]
        if not self.kept():
            return []
        atlas, found = self.get()[1], []
        for name, label, location in located:
            if location:
                load = self.load_mm3(atlas, case, location)
                main = [at for at in np.argsort(-load, kind="stable")[:_MAIN_REGIONS] if load[at]]
                shares = {atlas.names[at]: round(load[at] / location.volume_mm3, 3) for at in main}
                found.append(MainRegions(name, label, shares))
        return found

    def _open(self, atlas: int, digest: str) -> Atlas:
        with self._db.read() as session:
            if content := anatomy.atlas_content(session, atlas):
                return Atlas.from_bytes(content)
        raise NotFoundError("that atlas has just been removed")
