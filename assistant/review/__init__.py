"""The pull-request reviewer: snapshots, what the model reads, its limits, and the report."""
