"""The loopback HTTP port on which the node takes events and OTLP."""
