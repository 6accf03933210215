"""Where phases are worked on, and where their work goes.

A `Place` is the user's `checkout`, or a `branch` of the run's own with a worktree for each running phase. Both take
`stock` of a phase's work and make `commits` of it. The `seal` keeps the agent from the plan and the settings.
"""
