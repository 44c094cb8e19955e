"""Table 13.5 of Rot et al. (vessels), on a dataset of yours."""

from experiments.papers.sclera_study.command import main

if __name__ == "__main__":
    main(["vessels"])
