"""One machine: its collectors, its store and the service that a hub follows."""
