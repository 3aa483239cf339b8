"""Prints each lower bound in pyproject.toml as an exact pin, for pip's --constraint.

Python's own comes first, as a comment.
"""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
print(f"# python=={project['requires-python'].removeprefix('>=')}")
for group in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in group:
        if bound := re.match(r"([\w.-]+)[^;]*>=\s*([\w.]+)", requirement):
            print(f"{bound[1]}=={bound[2]}")
