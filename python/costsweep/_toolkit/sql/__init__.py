"""Writing SQL: exact arithmetic, each database's dialect, and a query built in steps."""
