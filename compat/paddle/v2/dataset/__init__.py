"""``paddle.v2.dataset``: the data sets of Paddle's book, read from a local folder. Nothing is downloaded."""

from compat.paddle.v2.dataset import cifar, common, conll05, imdb, imikolov, mnist, movielens, uci_housing, wmt14

__all__ = ["cifar", "common", "conll05", "imdb", "imikolov", "mnist", "movielens", "uci_housing", "wmt14"]
