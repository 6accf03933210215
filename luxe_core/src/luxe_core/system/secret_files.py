"""Telling by its name whether a file is one that people keep secrets in."""

import os
import re
from pathlib import Path

_DOTENV = r"\.env([.\-_].*)?|.*\.env|\.dev\.vars(\..*)?"
_TEMPLATE = r"(?<![a-z])(example|sample|template|tmpl|dist|defaults?|schema)(?![a-z])"
_SOURCE_CODE = r"\.([cm]?[jt]sx?|py|rb|go|md)$"  # such as .env.d.ts
_CREDENTIALS = (
    r"/(\.ssh/id_[\w-]+|id_(rsa|dsa|ecdsa|ed25519)|\.aws/credentials|\.netrc|\.pgpass|\.git-credentials|\.pypirc)$"
)


def is_secrets_file(path: str | Path) -> bool:
    """Whether a path names a `.env`-like file, a private key or a file of credentials. `.env.example` does not."""
    spelled = f"/{path}".lower()
    name = os.path.basename(spelled)
    if re.fullmatch(_DOTENV, name):
        is_public = re.search(_TEMPLATE, name) or re.search(_SOURCE_CODE, name)
        return not is_public and not os.path.isdir(path)  # a virtual environment is often called .env
    return re.search(_CREDENTIALS, spelled) is not None
