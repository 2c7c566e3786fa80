from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from hf_cat.data.labelled import halves
from hf_cat.estimation.wording import METRICS, difference, figure


def render(template: str, **values: object) -> str:
    page = _environment().get_template(template).render(values)
    return page.encode(errors="replace").decode()  # UTF-8 cannot hold a lone surrogate


@cache
def _environment() -> Environment:
    from hf_cat.reporting import charts  # matplotlib is slow to import

    environment = Environment(
        loader=PackageLoader("hf_cat.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"draw": charts, "METRICS": METRICS}
    environment.filters |= {
        "figure": figure,
        "difference": difference,
        "commas": "{:,}".format,
        "halves": halves,
    }
    return environment
