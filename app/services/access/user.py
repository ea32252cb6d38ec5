"""Who is acting, and what their role allows."""

from dataclasses import dataclass

from ...core.errors import ForbiddenError
from ...core.words import ROLES, Role


@dataclass(frozen=True)
class User:
    """The person behind a request or a command."""

    id: int
    name: str
    role: Role
    tab: str = ""  # the browser's tab that the request came from
    request: str = ""  # the sender's name for this request, so that it can be sent again
    in_browser: bool = False  # signed in, and not using a token

    def may(self, role: Role) -> bool:
        """Whether this person has the role, or a higher one."""
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: Role) -> None:
        """Raise ForbiddenError unless this person has the role, or a higher one."""
        if not self.may(role):
            raise ForbiddenError(f"this needs the role {role}, and {self.name} is a {self.role}")


# Whoever runs a command can read the state folder anyway. This user reads, and signs nothing.
AT_THE_TERMINAL = User(0, "terminal", "lead")
