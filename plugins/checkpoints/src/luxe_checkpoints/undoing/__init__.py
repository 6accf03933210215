"""Taking steps back: worked out first, so that it can be shown, and then applied."""
