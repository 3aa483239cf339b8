"""The papers' parts that work with any family: selection, augmentation, ensemble weights and topics."""
