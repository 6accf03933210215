"""Following a turn as it runs, and working out whose each change is."""
