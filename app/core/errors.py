"""Everything that lesionqc refuses or fails at, with a message meant for the user."""


class LesionQCError(Exception):
    """The root of all errors that name their cause in words."""


class InputError(LesionQCError):
    """A file, setting or request that cannot be used as it is."""


class UnreadableError(InputError):
    """An image that is damaged, or whose meaning would have to be guessed."""


class MissingFileError(InputError):
    """An image that is absent, or only a placeholder for one."""


class TooLargeError(InputError):
    """Input past one of the stated limits."""


class NotFoundError(LesionQCError):
    """No such case, mask, person or job."""


class ConflictError(LesionQCError):
    """The request was made against a state that no longer holds."""


class NotSignedInError(LesionQCError):
    """No valid sign-in or token."""


class ForbiddenError(LesionQCError):
    """The person's role, or the study's blinding, does not allow it."""


class UnavailableError(LesionQCError):
    """Worth trying again: a locked database, a full disk, a case still being prepared."""
