"""What the user supplies: columns, labels, groups and models, with their checks."""
