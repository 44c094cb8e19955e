"""Table 13.4 of Rot et al. (sclera), on a dataset of yours."""

from experiments.papers.sclera_study.command import main

if __name__ == "__main__":
    main(["sclera"])
