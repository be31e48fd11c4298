"""The templates. Every value is escaped."""

from functools import cache
from typing import Any

from tercet.pages.cells import cell_text, heading_of


def render(template: str, **values: Any) -> str:
    return str(_templates().get_template(f"{template}.html").render(**values))


@cache
def _templates() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    tidy: Any = {"trim_blocks": True, "lstrip_blocks": True, "undefined": StrictUndefined}
    templates = Environment(loader=PackageLoader("tercet.pages"), autoescape=True, **tidy)
    templates.globals |= {"cell": cell_text, "heading": heading_of}
    return templates
