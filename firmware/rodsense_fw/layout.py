"""Where things lie on the 16 MiB flash, in sectors of 4 KiB."""

LAYOUT_VERSION = 1

STATE_SECTORS = (0, 1)
# The running model, the one before it, and the one being pushed. Which is which, the state says.
MODEL_SECTORS = (8, 16, 24)
JOURNAL_START, JOURNAL_SECTORS = 32, 736  # 49 days of summaries, less their share of anchors
FRAMES_START, FRAMES_SECTORS = 768, 3328  # 59 hours
