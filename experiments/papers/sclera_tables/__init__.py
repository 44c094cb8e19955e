"""Tables 13.4 to 13.6 of Rot et al.: a dataset, its splits, and the models trained on them."""
