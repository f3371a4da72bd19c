"""Links a node to the hub that it has joined."""
