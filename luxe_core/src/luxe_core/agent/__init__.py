"""The agent: a session, its turns, its requests to the model and its tool calls."""
