"""The `agentx` command: parses, wires and prints."""
