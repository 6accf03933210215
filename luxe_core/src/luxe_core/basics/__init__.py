"""What knows nothing of agents: errors, text, JSON, globs and prompt files."""
