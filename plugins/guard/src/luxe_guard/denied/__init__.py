"""Keeping the lines of files that a `read` rule denies out of every tool's result, however a program came by them.

The sandbox does not hide such files. That would break a test suite that loads `.env`, make git report a tracked one as
changed, and still leave its history open. So programs read what they like, and their output is held against the files.
"""
