"""Frozen policies and ladders: choosing, applying, judging, monitoring and storing them."""
