"""Jobs done to boards: finding, configuring, calibrating, refitting, and installing models."""
