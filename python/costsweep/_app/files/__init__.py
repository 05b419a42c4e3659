"""Users' files in, and files out. DuckDB does the per-row work."""
