"""How well the models do: backtests forward in time, and the model card."""
