"""What the user states and supplies: costs, limits and rows, with their checks."""
