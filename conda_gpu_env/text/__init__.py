"""Text as people and tools save it: its encoding, its line ends, and what stands around it."""
