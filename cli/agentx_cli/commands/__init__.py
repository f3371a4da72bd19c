"""The commands and their options. Each imports its work on use, so that all start quickly."""
