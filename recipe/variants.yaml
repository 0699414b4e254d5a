# The plugin is built once for each, because their dependencies differ.
system: [unix, win]
