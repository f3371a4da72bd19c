"""Follows machines, merges their answers and serves them as the Hub."""
