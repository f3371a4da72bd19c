"""What the `agentx mesh` commands do."""
