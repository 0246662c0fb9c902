"""Sends notices from the outbox, hears answers from chats, and forwards the audit log."""
