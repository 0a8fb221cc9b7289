"""Alembic's entry point. The caller supplies the connection and owns the transaction."""

from alembic import context

from db import tables

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=tables.Image.metadata,
    render_as_batch=True,
)
context.run_migrations()
