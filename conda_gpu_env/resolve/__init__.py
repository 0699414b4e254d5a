"""Which file the loader, and XLA, would pick, with the trail that led there."""
