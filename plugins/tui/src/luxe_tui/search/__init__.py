"""Search in the conversation."""

from ..feature import Feature

FEATURE = Feature()
