"""What the papers' families share: their input, their layers, and training one member at a time."""
