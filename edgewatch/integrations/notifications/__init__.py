"""Messages to people and to webhooks."""
