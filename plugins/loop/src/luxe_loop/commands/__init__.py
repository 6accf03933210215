"""The `luxe loop` commands: their shapes in `cli`, and the work of those that are more than a call to the engine."""
