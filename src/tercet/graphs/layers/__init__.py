"""The layers, a file each. `tercet.nn` is their public home."""
