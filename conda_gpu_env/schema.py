"""The version of the JSON that the commands print. A host file is such JSON, so it is that file's version too."""

SCHEMA = 1
