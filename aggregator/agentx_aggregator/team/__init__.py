"""What the hub owns: which machines and which people it lets in."""
