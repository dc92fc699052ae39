"""Time to an event as an outcome: reading follow-up, the Cox model, concordance and survival curves."""
