"""Subscriptions, deliveries and the messages that people get."""
