"""What the user states: costs, ranges of costs and scenarios."""
