"""The durable runtime. It knows nothing of Slack, GitHub, Anthropic or the desk."""
