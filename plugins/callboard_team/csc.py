"""Compiles C# with Roslyn alone, in a scratch folder. None of that code is run."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from callboard import Environment, OperationError
from callboard_team import programs, sdk

_SECONDS = 120
_NO_ENTRY_POINT_IN_A_LIBRARY = "CS8805"
# What a new project imports by itself.
_USINGS = (
    *("System", "System.Collections.Generic", "System.IO", "System.Linq"),
    *("System.Net.Http", "System.Threading", "System.Threading.Tasks"),
)


async def errors_in(sources: Mapping[str, str], environment: Environment) -> str | None:
    """Return the compiler's errors in these files, given by name, or None if they compile."""
    found = sdk.require()
    with tempfile.TemporaryDirectory(prefix="callboard-roslyn-") as folder:
        scratch = Path(folder)
        usings = "".join(f"global using {name};\n" for name in _USINGS)
        for number, (name, code) in enumerate([("ImplicitUsings.cs", usings), *sources.items()]):
            (scratch / f"{number}.cs").write_text(f'#line 1 "{name}"\n{code}', encoding="utf-8")
        options = ["-nologo", "-nostdlib", "-warn:0", "-nullable:enable", "-unsafe", "-utf8output"]
        options += [f'-reference:"{assembly}"' for assembly in found.references]
        options += [f'-out:"{scratch / "draft.dll"}"', f'"{scratch / "*.cs"}"']
        (listed := scratch / "options").write_text("\n".join(options), encoding="utf-8")
        command = [str(found.dotnet), "exec", str(found.compiler), "-noconfig", f"@{listed}"]
        for target in ("library", "exe"):
            outcome = await programs.run([*command, f"-target:{target}"], environment, _SECONDS)
            if _NO_ENTRY_POINT_IN_A_LIBRARY not in outcome.output:
                break
    if outcome.status and "error CS" not in outcome.output:
        raise OperationError(f"The compiler {found.compiler} did not work.\n{outcome.tail()}")
    return outcome.output.replace(f"{scratch}{os.sep}", "") if outcome.status else None
