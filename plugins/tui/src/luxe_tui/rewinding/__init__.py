"""Going back to an earlier message."""

from ..feature import Feature

FEATURE = Feature()
