"""The diff viewer."""

from ..feature import Feature

FEATURE = Feature()
