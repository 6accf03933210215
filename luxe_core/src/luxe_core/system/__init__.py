"""The machine: workspaces, files, programs, git and HTTP."""
