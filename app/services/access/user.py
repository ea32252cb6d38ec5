"""Who is acting, and what their role allows."""

from dataclasses import dataclass

from ...core.errors import ForbiddenError
from ...core.words import ROLES, Role


@dataclass(frozen=True)
class User:
    id: int
    name: str
    role: Role
    tab: str = ""  # the browser's tab that the request came from
    request: str = ""  # the sender's name for this request, so that it can be sent again
    in_browser: bool = False

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: Role) -> None:
        if not self.may(role):
            raise ForbiddenError(f"this needs the role {role}, and {self.name} is a {self.role}")


# Whoever runs a command can read the state folder anyway. This one reads, and signs nothing.
AT_THE_TERMINAL = User(0, "terminal", "lead")
