"""Giving a method another key, in everything that people recorded about it."""

from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session

from .records import AddedFile, FinalChoice, FirstGeometry, Review

_KEYS = (Review.method, FinalChoice.method, FirstGeometry.method, AddedFile.slot)


def is_in_use(session: Session, key: str) -> bool:
    recorded = (column for column in _KEYS if column is not FirstGeometry.method)
    return any(session.scalar(select(exists().where(column == key))) for column in recorded)


def rename_method(session: Session, old: str, new: str) -> None:
    session.query(FirstGeometry).where(FirstGeometry.method == new).delete()
    for column in _KEYS:
        session.execute(update(column.class_).where(column == old).values({column: new}))
