"""Helpers that several packages share: background threads and standalone HTML pages."""
