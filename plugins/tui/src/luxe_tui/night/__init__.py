"""The loop, on the screen."""

from ..feature import Feature

FEATURE = Feature()
