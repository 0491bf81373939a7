"""From an event, or a message that catch-up finds, to a job."""
