"""The Jinja environment for the notebook's cards and the grader's pages."""

import re

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape


def create_environment(*packages: str) -> Environment:
    loader = ChoiceLoader([PackageLoader(name) for name in (*packages, "pcalab.student")])
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        auto_reload=False,
    )
    environment.filters["prose"] = render_inline_code
    return environment


def render_inline_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
