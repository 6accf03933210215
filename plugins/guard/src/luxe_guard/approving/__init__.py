"""Sparing the user questions: commands that only read, and what they have allowed once and for all.

The floor follows any script, and errs towards finding too much in it. Allowing must err the other way, so here only
`plain` scripts count, and only what a list names.
"""
