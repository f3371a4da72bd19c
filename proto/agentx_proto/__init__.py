"""The wire contract between machines, and the share level of each field."""
