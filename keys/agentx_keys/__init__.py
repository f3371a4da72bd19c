"""Who is who: machine identities, mutual TLS and people's credentials."""
