"""What the engine keeps between runs, so that an unchanged activation starts no process."""
