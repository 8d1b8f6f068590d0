"""The conditions that a rule file can name after `is`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from callboard_review.rules.evaluator import Event
from callboard_review.rules.values import HOLE, Value, flatten

_SQL = re.compile(
    r"^[\s(]*(select|pragma|truncate|grant)\s|\bselect\s.{0,500}\sfrom\s|\bdelete\s+from\s"
    r"|\b(insert|replace|merge)\s+(\w+\s+){0,2}into\s|\bupdate\s+\S+\s+set\s"
    r"|\b(create|drop|alter)\s+(\w+\s+)?(table|database|schema|index|view|user|role)\s"
    r"|\bwhere\s+\S+\s*([=<>]|like\b|in\b)|\border\s+by\s",
    re.IGNORECASE | re.DOTALL,
)
# Arguments are joined by \x1f. After `sh -c`, only the next one is a script. Go may pass
# a context first.
_SHELL = re.compile(
    r"(^|[/\\]|^\0\x1f)((ba|z|da|k)?sh[ \x1f]+-\w*c[ \x1f][^\x1f]*"
    r"|(cmd|powershell|pwsh)(\.exe)?[ \x1f].*)\0",
    re.IGNORECASE | re.DOTALL,
)
_PASSWORD_NAME = re.compile(r"(passw(or)?d|passphrase|pwd|secret(_?key)?)$", re.IGNORECASE)
_KEY_NAME = re.compile(
    r"(token|(api|access|private|signing|encryption|auth)[_-]?key)$", re.IGNORECASE
)
_NOT_A_SECRET = re.compile(
    r"passw|secret$|token|example|your|dummy|placeholder|redacted|xxx|\*\*\*|://|^[$%<{/.]"
    r"|^[a-z]+([_.:-][a-z]+)+$",
    re.IGNORECASE,
)
_CREDENTIAL = re.compile(
    r"\b(AKIA[A-Z2-7]{16}\b|gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{60}|xox[abp]-\d+-[\w-]{20}"
    r"|sk_live_\w{20}|sk-(ant|proj)-[\w-]{40}|AIza[\w-]{35})"
    r"|PRIVATE KEY-----\s*[A-Za-z0-9+/]{40}"
)
_EMBEDDED_PASSWORD = re.compile(
    r"://[\w.-]+:([^\s:@/\0]{4,})@|;\s*(?:password|pwd)=([^\s;\0'\"]{4,})", re.IGNORECASE
)


def _is_variable(event: Event) -> bool:
    """Of a command that is given as a list, only the program counts."""
    return not all((each.items or [each])[0].is_constant for each in event.values)


def _is_variable_command(event: Event) -> bool:
    """The last argument holds the options, and the others make up the command."""
    return not all(each.is_constant for each in event.values[:-1])


def _is_built_string(event: Event) -> bool:
    return any(
        HOLE in each.text and each.text.strip(HOLE) and not each.items for each in event.values
    )


def _is_built_sql(event: Event) -> bool:
    return any(not each.is_constant and _SQL.search(each.text) for each in flatten(event.values))


def _is_shell_script(event: Event) -> bool:
    def runs_unknown_script(arguments: Iterable[Value]) -> bool:
        return bool(_SHELL.search("\x1f".join(each.text for each in arguments)))

    arguments = (*event.earlier, *flatten(event.values))
    return runs_unknown_script(arguments) and not runs_unknown_script(event.earlier)


def _is_secret(event: Event) -> bool:
    """A password must not look like a label, and a key must also look random."""
    value = event.values[0]
    if not value.is_literal or not re.fullmatch(r"[!-~]{6,}", value.text):
        return False
    if _NOT_A_SECRET.search(value.text):
        return False
    if _PASSWORD_NAME.search(event.path):
        return True
    is_random = len(value.text) >= 12 and len(re.findall(r"\d[a-zA-Z]|[a-zA-Z]\d", value.text)) > 1
    return is_random and bool(_KEY_NAME.search(event.path))


def _is_credential(event: Event) -> bool:
    text = event.values[0].text
    if match := _CREDENTIAL.search(text):
        return "EXAMPLE" not in match[0]
    passwords = (match[1] or match[2] for match in _EMBEDDED_PASSWORD.finditer(text))
    return any(each != "pass" and not _NOT_A_SECRET.search(each) for each in passwords)


CONDITIONS: dict[str, Callable[[Event], bool]] = {
    "variable": _is_variable,
    "variable-command": _is_variable_command,
    "built-string": _is_built_string,
    "built-sql": _is_built_sql,
    "shell-script": _is_shell_script,
    "secret": _is_secret,
    "credential": _is_credential,
}
