"""What a person sees of a run. Each view is made from the run's events or its stored state, and changes neither.

`steps` prints a run as it goes, under its `banner`. `status` and `report` say where the plan stands, `outlook` is what
`luxe loop check` prints, and `notifications` tells a person who is away.
"""
