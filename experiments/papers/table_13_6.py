"""Table 13.6 of Rot et al. (recognition), on a dataset of yours."""

from experiments.papers.sclera_study.command import main

if __name__ == "__main__":
    main(["recognition"])
