"""A text data set that needs no download: given the first line of a docstring, which installed library is it from?"""

import re
from importlib.util import find_spec
from pathlib import Path

import pandas as pd


def first_lines(package):
    folder = Path(find_spec(package).origin).parent
    sources = (path.read_text("utf-8") for path in folder.rglob("*.py") if "tests" not in path.parts)
    lines = (line for source in sources for line in re.findall(r':\n +r?"""\s*([A-Z][^"\n]{25,}\.)(?:"""|\n)', source))
    return pd.DataFrame({"text": sorted(set(lines)), "label": package})


def load(each=600):
    """A frame to train on and one to test on, with the columns ``text`` and ``label``."""
    parts = [first_lines(name).sample(each, random_state=0) for name in ("jax", "matplotlib", "scipy", "sklearn")]
    rows = pd.concat(parts).sample(frac=1, random_state=0, ignore_index=True)
    return rows[each:], rows[:each]
