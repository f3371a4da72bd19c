"""Measures AgentX beside its peers. `scripts/bench` runs it."""
