"""The laptop: bus, store, sheets, learning, reports and commands."""
