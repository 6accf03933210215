"""Works out what a shell script would run and touch, without running any of it.

Start at `walk.trace`. `syntax` parses the script, `walk` follows its statements, and `words` expands their words.
`commands` records each program, and asks three tables about it: what it starts (`launchers`), which files it
touches (`files`), and what it prints (`output`). Text that is known only at run time is a stand-in from `marks`.
"""
