"""Whatever a user puts forward, as something that gives maps, vectors or scores."""
