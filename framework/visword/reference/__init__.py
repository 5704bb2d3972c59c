"""What is installed, described from its own fields: as data, as a JSON Schema and as a page of the manual."""
