"""Where requests come from: files, GitHub Issues and Zendesk. All of them are only read."""
