"""A page on which people move the costs and limits, and see the cheapest choice."""
