"""Saving files: the store, a version of one file, and the inventory of a whole workspace."""
