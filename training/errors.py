"""What can go wrong in training or loading a model, in words for the person who can mend it."""


class TooLittleData(ValueError):
    """There are too few labelled examples to learn from."""


class UnknownFamily(ValueError):
    """No family has this name."""


class UnreadableModel(ValueError):
    """The stored bytes are damaged, or in a format that this version does not read."""
