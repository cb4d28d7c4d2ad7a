"""The incident log, which is all that a search has learned, and the results that follow from it."""
