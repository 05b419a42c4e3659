"""Tables, numbers, limits and progress, as people read them."""
