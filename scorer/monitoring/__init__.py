"""Whether tonight's records and scores can be trusted: feed guards, drift, fairness and performance."""
