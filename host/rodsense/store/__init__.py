"""What a site has stored: the boards' logs and imported trends."""
