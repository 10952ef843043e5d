"""MovieLens 1M: samples of a user's four ids, a film's id, genres and title words, and ``[2 * stars - 5]``.

Genres and title words are numbered in alphabetical order. Paddle numbered them in the order of a Python 2 set.
"""

import random
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from compat.common.errors import ConversionError
from compat.paddle.v2.dataset.common import download, on_first_read
from compat.paddle.v2.minibatch import Reader

__all__ = [
    "age_table", "get_movie_title_dict", "max_job_id", "max_movie_id", "max_user_id", "movie_categories", "movie_info",
    "test", "train", "user_info",
]  # fmt: skip

age_table = [1, 18, 25, 35, 45, 50, 56]


@dataclass(frozen=True)
class UserInfo:
    """A user. ``age`` is a place in `age_table`."""

    index: int
    is_male: bool
    age: int
    job_id: int

    def value(self) -> list[Any]:
        """The user's part of a sample."""
        return [self.index, int(not self.is_male), self.age, self.job_id]


@dataclass(frozen=True)
class MovieInfo:
    """A film, with its title before the year."""

    index: int
    categories: list[str]
    title: str

    def value(self) -> list[Any]:
        """The film's part of a sample."""
        genres, words = movie_categories(), get_movie_title_dict()
        return [self.index, [genres[x] for x in self.categories], [words[x] for x in self.title.lower().split()]]


def _path() -> str:
    return download("ml-1m.zip", "movielens")


def _table(path: str, name: str) -> list[list[str]]:
    try:
        with zipfile.ZipFile(path) as archive:
            return [line.decode("latin-1").split("::") for line in archive.read(f"ml-1m/{name}.dat").splitlines()]
    except (zipfile.BadZipFile, KeyError) as error:
        raise ConversionError(f"{path} is cut, or is not MovieLens 1M: {error}") from error


@cache
def _catalogue(path: str) -> tuple[dict[int, UserInfo], dict[int, MovieInfo], dict[str, int], dict[str, int]]:
    users = [
        UserInfo(int(i), sex == "M", age_table.index(int(age)), int(job))
        for i, sex, age, job, _ in _table(path, "users")
    ]
    films = [
        MovieInfo(int(i), genres.split("|"), title.rpartition("(")[0]) for i, title, genres in _table(path, "movies")
    ]
    sets = {x for film in films for x in film.categories}, {x for film in films for x in film.title.lower().split()}
    genre_ids, word_ids = ({word: index for index, word in enumerate(sorted(words))} for words in sets)
    return {user.index: user for user in users}, {film.index: film for film in films}, genre_ids, word_ids


def user_info() -> dict[int, UserInfo]:
    """The users by id."""
    return _catalogue(_path())[0]


def movie_info() -> dict[int, MovieInfo]:
    """The films by id."""
    return _catalogue(_path())[1]


def movie_categories() -> dict[str, int]:
    """The genres' ids."""
    return _catalogue(_path())[2]


def get_movie_title_dict() -> dict[str, int]:
    """The ids of the titles' words."""
    return _catalogue(_path())[3]


def max_user_id() -> int:
    """The largest id of a user."""
    return max(user_info())


def max_movie_id() -> int:
    """The largest id of a film."""
    return max(movie_info())


def max_job_id() -> int:
    """The largest id of an occupation."""
    return max(user.job_id for user in user_info().values())


def train() -> Reader:
    """A reader of nine ratings in ten."""
    return _reader(held_out=False)


def test() -> Reader:
    """A reader of the others."""
    return _reader(held_out=True)


@on_first_read
def _reader(*, held_out: bool) -> Reader:
    users, films = ({index: item.value() for index, item in items.items()} for items in (user_info(), movie_info()))

    def samples() -> Iterator[Any]:
        split = random.Random(0)
        for user, film, stars, _ in _table(_path(), "ratings"):
            if (split.random() < 0.1) == held_out:
                yield [*users[int(user)], *films[int(film)], [2 * float(stars) - 5]]

    return samples
