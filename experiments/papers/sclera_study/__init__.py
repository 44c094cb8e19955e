"""What the scripts for Tables 13.4 to 13.6 of Rot et al. share: a dataset, a split, and the models trained on it."""
