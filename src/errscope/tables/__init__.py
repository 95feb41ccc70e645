"""From a file or a frame to typed columns and one encoded dataset."""
