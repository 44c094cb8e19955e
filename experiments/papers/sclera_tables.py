"""Tables 13.4, 13.5 and 13.6 of Rot et al. in one report, on a dataset of yours."""

from experiments.papers.sclera_study.command import main

if __name__ == "__main__":
    main(["sclera", "vessels", "recognition"])
