"""One file for each task of `benchmark`: it puts the systems through a protocol, and collects their figures."""
