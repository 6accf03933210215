#!/usr/bin/env bash
# Fails unless Luxe installs from wheels alone on macOS 13, on both architectures and on the oldest and newest Python.
set -euo pipefail
cd "$(dirname "$0")/../.."

requirements=$(uv run --no-sync python - <<'PYTHON'
from importlib.metadata import requires

# The clouds' extras are checked too. The embedded engine's is not: it is installed on request, where it has a wheel.
for line in requires("luxe"):
    requirement, _, marker = line.partition(";")
    if "extra ==" not in marker:
        print(line)
    elif any(extra in marker for extra in ("azure", "bedrock", "vertex")):
        print(requirement)
PYTHON
)
export MACOSX_DEPLOYMENT_TARGET=13.0
for architecture in aarch64 x86_64; do
    for python in 3.11 3.14; do
        resolve=(uv pip compile - --quiet --python-platform "$architecture-apple-darwin" --python-version "$python")
        # An installer takes the newest release even if that must be built, so those are the releases to check.
        "${resolve[@]}" <<<"$requirements" | "${resolve[@]}" --only-binary :all: >/dev/null
    done
done
