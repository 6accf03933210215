"""The files whose content the model is not shown."""

import os
import re
from collections.abc import Callable

from luxe_core import App, is_secrets_file
from luxe_guard.paths import fold, inside

_A_PROGRAMS_ENVIRONMENT = r"/proc/[^/]+/environ$"


class SecretFiles:
    """Tells which files a workspace's agent may not read or replace."""

    def __init__(self, app: App, is_released: Callable[[str], bool]) -> None:
        self.is_released = is_released  # whether the user has allowed a path to be read
        known = [app.config_dir, app.config_dir / "models.json", app.config_dir / "mcp.json"]
        if not (dotenv := app.workspace / ".env").is_dir():
            known.append(dotenv)
        self._real_paths = {fold(os.path.realpath(path)) for path in known}  # a link may lead to any name
        self._sign_ins = str(app.credentials_dir)

    def covers(self, path: str) -> bool:
        is_secret = is_secrets_file(path) or fold(path) in self._real_paths or re.search(_A_PROGRAMS_ENVIRONMENT, path)
        return bool(is_secret or inside(path, self._sign_ins)) and not self.is_released(path)
