"""Postgres: connections, the private cluster, the schema and bulk transfer."""
