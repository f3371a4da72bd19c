"""The machines: links to them, their liveness and their last answers."""
