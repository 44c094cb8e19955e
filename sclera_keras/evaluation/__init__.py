"""The papers' protocols, and pictures of results."""
