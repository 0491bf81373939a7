"""GitHub: the client, the webhook's intake, and the sender of reviews."""
