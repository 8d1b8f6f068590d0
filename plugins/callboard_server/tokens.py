"""A project's tokens, of which only hashes are kept."""

from __future__ import annotations

import hashlib
import json
import re
import secrets
import time
from dataclasses import dataclass
from typing import Any

from callboard import Environment, NotFoundError, ValidationError
from callboard.names import did_you_mean
from callboard.storage import Database
from callboard_server.caller import Caller, Role, View

MIGRATIONS = (
    (
        """CREATE TABLE tokens (
            project TEXT NOT NULL, name TEXT NOT NULL, role TEXT NOT NULL, context TEXT,
            tags TEXT NOT NULL, created REAL NOT NULL, sha256 TEXT NOT NULL UNIQUE,
            PRIMARY KEY (project, name))""",
    ),
)
_SELECT = "SELECT name, role, context, tags, created FROM tokens WHERE project = ?"


@dataclass(frozen=True)
class Token:
    """What a secret stands for."""

    name: str
    role: Role
    bound: View
    created: float

    def to_json(self) -> dict[str, Any]:
        """Return the token as `callboard tokens list` shows it."""
        bound = {"context": self.bound.context, "tags": list(self.bound.tags)}
        return {"name": self.name, "role": self.role, **bound, "created": self.created}


class Tokens:
    """Creates, checks and revokes tokens. A running server sees each change at once."""

    def __init__(self, environment: Environment) -> None:
        self._database = Database(environment.data_folder / "tokens.db", MIGRATIONS)
        self._project = str(environment.project)

    def create(self, name: str, role: Role, bound: View = View()) -> str:  # noqa: B008 - frozen
        """Add a token, and return its secret, which cannot be had again."""
        if not re.fullmatch(r"\w[\w.@-]{0,59}", name):
            fix = "Use up to 60 letters, digits, '_', '-', '.' and '@'."
            raise ValidationError(f"{name!r} cannot be a token's name.", fix=fix)
        secret = f"cb_{secrets.token_urlsafe(32)}"
        row = self._project, name, role, bound.context, json.dumps(bound.tags), time.time()
        with self._database.writing() as connection:
            query = "INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?)"
            if not connection.execute(query, (*row, _hash(secret))).rowcount:
                fix = "Revoke it first, or use another name."
                raise ValidationError(f"The token '{name}' exists.", fix=fix)
        return secret

    def list(self) -> tuple[Token, ...]:
        """Return the tokens by name."""
        return self._select("ORDER BY name")

    def exist(self) -> bool:
        """Say whether the project has any."""
        return bool(self._select("LIMIT 1"))

    def caller(self, secret: str) -> Caller | None:
        """Return whom a secret stands for, if anybody."""
        found = self._select("AND sha256 = ?", _hash(secret))
        return next((Caller(each.role, each.name, each.bound) for each in found), None)

    def revoke(self, name: str) -> None:
        """Delete a token."""
        with self._database.writing() as connection:
            query = "DELETE FROM tokens WHERE project = ? AND name = ?"
            deleted = connection.execute(query, (self._project, name)).rowcount
        if not deleted:
            names = [each.name for each in self.list()]
            fix = did_you_mean(name, names, "'callboard tokens list' shows them.")
            raise NotFoundError(f"There is no token '{name}'.", fix=fix)

    def close(self) -> None:
        """Close the database."""
        self._database.close()

    def _select(self, clause: str, *arguments: str) -> tuple[Token, ...]:
        with self._database.reading() as connection:
            rows = connection.execute(f"{_SELECT} {clause}", (self._project, *arguments)).fetchall()
        return tuple(
            Token(name, role, View(context, tuple(json.loads(tags))), created)
            for name, role, context, tags, created in rows
        )


def _hash(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow hash would only slow each request.
    return hashlib.sha256(secret.encode()).hexdigest()
