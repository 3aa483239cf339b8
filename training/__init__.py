"""The models: frames in, fitted model out. Nothing here knows of the database or the config file."""
