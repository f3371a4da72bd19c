"""What node and hub both need: settings, the record store, prices and pure rules."""
