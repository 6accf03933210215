"""The engine: it works through a plan, and says what happens only through events."""
