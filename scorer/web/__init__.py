"""The web pages. Each request reads the database as the person who signed in."""
