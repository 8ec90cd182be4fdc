"""Self-contained HTML pages, in which users' text stays text."""

import base64
import io

import jinja2
from matplotlib.figure import Figure

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("MamaMiaLib", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def page(template: str, /, **content: object) -> str:
    """Fill a template, named by its path in the library."""
    return _TEMPLATES.get_template(f"{template}.html.jinja").render(content)


def data_url(figure: Figure) -> str:
    """A picture, to stand in a page."""
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=150)
    return f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"
