"""The built-in desk: a mirror of the team's requests, and the drafts, in our own database."""
