"""The application that hosts agents: plugins, configuration, trust and models."""
