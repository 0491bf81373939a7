"""A Slack assistant that loses no question and does nothing twice."""
