"""The plan as a screen."""

from ..feature import Feature

FEATURE = Feature()
