"""Measures of one model: its sweep, its evaluation and its scores."""
