"""Fetches the boards' logs into the store. `rodsense.recorder.recording.record` is the way in."""
