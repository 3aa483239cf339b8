"""From training examples to a list: the gate, champions, scores, reasons and the cut."""
