"""The operator's web pages, and /metrics, on a port of their own."""
