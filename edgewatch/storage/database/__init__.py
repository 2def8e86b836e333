"""The database's tables, migrations and queries."""
