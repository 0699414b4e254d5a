"""What the engine caches between runs, so that an unchanged activation starts no process."""
