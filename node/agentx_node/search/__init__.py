"""Finds what was said: in prompts, replies, titles, commands and file paths."""
