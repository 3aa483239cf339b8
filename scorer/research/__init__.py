"""Studies of the records and the models: analyze, compare, and SHAP or LIME. None changes a score."""
