"""The assistant's agent and its request box."""
