"""What every other package needs: errors, checks on single values, lazy imports and threads."""
