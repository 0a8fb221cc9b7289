"""The database: its tables and migrations, and transactions and locks on SQLite and PostgreSQL."""
