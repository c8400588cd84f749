"""The classifiers of the systems that Yang et al. compare with."""
