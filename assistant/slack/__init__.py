"""Slack: from an event to a job, and from a job to replies in its thread."""
