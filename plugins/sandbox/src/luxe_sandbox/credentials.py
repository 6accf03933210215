"""The user's credentials, which are hidden while a loop runs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from luxe_core import App, Verdict
from luxe_sandbox import SandboxSettings
from luxe_sandbox.layout import all_but, is_inside, real_path

# The settings of package registries are not here (.npmrc, .netrc, pip.conf, .cargo, .m2), since installs need them.
_IN_HOME = (
    *(".ssh", ".gnupg", ".password-store", ".git-credentials", ".local/share/keyrings", ".pgpass", ".my.cnf"),
    *(".aws", ".azure", ".oci", ".kube", ".docker/config.json", ".s3cfg", ".boto", ".databrickscfg", ".fly"),
    *(".vault-token", ".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json"),
    *(".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".local/share/opencode/auth.json"),
)
_IN_CONFIG = (
    *("gh", "hub", "glab-cli", "git/credentials", "github-copilot", "gcloud", "doctl", "hcloud", "rclone"),
    *("op", "sops/age", "stripe", "netlify", "containers/auth.json", "luxe/models.json", "luxe/mcp.json"),
)
# Each of these names where a program keeps its credentials, in place of the usual folder.
_VARIABLES = (
    *("AWS_SHARED_CREDENTIALS_FILE", "AZURE_CONFIG_DIR", "CLOUDSDK_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS"),
    *("GH_CONFIG_DIR", "GNUPGHOME", "KUBECONFIG", "PASSWORD_STORE_DIR", "PGPASSFILE"),
)


class Credentials:
    """The `CredentialShield` service of one workspace."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._runs = 0  # how many are hiding them now

    @contextmanager
    def hiding(self) -> Iterator[None]:
        self._runs += 1
        try:
            yield
        finally:
            self._runs -= 1

    def hidden(self) -> list[Path]:
        """What commands may not read now. A run in any workspace counts, since a loop works in several."""
        app = self._app
        if not any(credentials_of(app.within(workspace))._runs for workspace in app.workspaces):
            return []
        readable = [app.resolve(name) for name in app.settings(SandboxSettings).readable]
        found = {real_path(path) for path in self._usual_places() if os.path.exists(path)}
        # A variable may name a test's own file in the project, or a folder that holds the project.
        found = {path for path in found if not path.is_relative_to(app.workspace) or self._works_in_home()}
        closed = [path for path in found if not is_inside(path, readable) and not app.workspace.is_relative_to(path)]
        return sorted(part for path in closed for part in all_but(path, readable))

    def _works_in_home(self) -> bool:
        return real_path(Path.home()).is_relative_to(self._app.workspace)

    def _usual_places(self) -> Iterator[Path]:
        yield self._app.credentials_dir
        yield from (Path.home() / name for name in _IN_HOME)
        for config in (Path.home() / ".config", self._app.config_dir.parent):
            yield from (config / name for name in _IN_CONFIG)
        for variable in _VARIABLES:
            yield from (Path(name) for name in os.environ.get(variable, "").split(os.pathsep) if os.path.isabs(name))

    def judge_reading(self, paths: Sequence[Path]) -> Verdict | None:
        hidden = self.hidden()
        for path in paths:
            if is_inside(path, hidden):
                advice = "The user can open it with sandbox.readable in config.json."
                return Verdict("deny", f"{path} holds credentials, which are hidden during a loop. {advice}")
        return None


def credentials_of(app: App) -> Credentials:
    return app.shared(Credentials)
