"""Alembic revisions. They import none of the models, which change."""
