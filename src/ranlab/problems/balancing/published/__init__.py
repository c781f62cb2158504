"""The method of Xu et al. (ICC 2019; arXiv 1906.00767): DDPG in each cluster of cells."""
