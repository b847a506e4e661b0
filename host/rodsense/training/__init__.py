"""From a site's recording and lab samples to a model for its boards."""
