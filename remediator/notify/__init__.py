"""Sends notices from the outbox, receives answers from chats, and forwards the audit log."""
