"""The database: its tables, queries, migrations and backups, and the audit log."""
