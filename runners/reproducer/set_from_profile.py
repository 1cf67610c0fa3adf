"""A profile's variables may be secrets, so a reproducer reads them from the profile."""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys


def set_from_profile(name: str, path: str) -> None:
    with contextlib.suppress(FileNotFoundError, KeyError), open(path, "rb") as file:
        content = file.read()
        text = content.decode(json.detect_encoding(content))
        for extra in (r"//.*|/\*[\s\S]*?\*/", r",(?=\s*[\]}])"):  # Comments and last commas.
            text = re.sub(r'("(?:\\.|[^"\\])*")|' + extra, r"\1", text)
        value = str(json.loads(text)["env"][name])
        os.environ[name] = value.replace("${PROFILE_DIR}", os.path.dirname(path))
    if name not in os.environ:
        print("set", name, "as", path, "does", file=sys.stderr)
        sys.exit(2)
