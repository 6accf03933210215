"""What a run leaves on disk, out of the agent's reach. All that anybody sees of a run comes from here.

`state` is where the plan stands, and `storage` keeps it. `events` is what happened, and `log` keeps that. `control` is
how another process reaches a run. `standing` compares the stored state with the plan and the files as they are now.
`activity`, `doorbell` and `last_start` serve a screen in another process.
"""
