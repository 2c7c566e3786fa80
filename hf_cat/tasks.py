from typing import Literal

Task = Literal["classification", "multi_label", "regression"]
