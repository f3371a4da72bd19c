"""The event protocol: how any agent, in any language, reports what it does."""
