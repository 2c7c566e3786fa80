"""YAML as plain text, lists and mappings, within a limit."""

import yaml

MAX_VALUES = 200_000  # each takes a kilobyte of memory, however short it is


class BoundedLoader(yaml.BaseLoader):
    """Leaves values such as `no` and `1.10` as they are written."""

    _values = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self._values += 1
        if self._values > MAX_VALUES:
            raise ValueError(f"it is over the limit of {MAX_VALUES:,} values. Save it as CSV.")
        return super().compose_node(parent, index)
