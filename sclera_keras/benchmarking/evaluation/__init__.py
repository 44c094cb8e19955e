"""The papers' protocols, which give figures. `reports` turns those into tables, JSON and plots."""
