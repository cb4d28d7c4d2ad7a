"""The one probability model: what is known, how a target may move, and what a sensor would have seen."""
