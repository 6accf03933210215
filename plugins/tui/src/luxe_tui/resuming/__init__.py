"""The session picker."""

from ..feature import Feature

FEATURE = Feature()
