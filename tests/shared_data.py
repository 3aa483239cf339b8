"""Where the public data sets are. They are not part of the project."""

import os
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
DATA_DIR = Path(os.environ.get("SCORER_DATA_DIR") or CHECKOUT.parent / "shared" / "data").resolve()
