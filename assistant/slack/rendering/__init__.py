"""From a reply's text to messages that Slack accepts and that ping nobody."""
