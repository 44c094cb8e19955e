"""Where a gallery is kept: one file for each database. A store knows rows and bytes, and nothing of eyes."""
