"""What the user has allowed, and taking it back."""

from ..feature import Feature

FEATURE = Feature()
