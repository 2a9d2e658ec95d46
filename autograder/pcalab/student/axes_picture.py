"""Draws a class's mean and components over the true ones as SVG, which is faster than a plot."""

import numpy as np
from markupsafe import escape

from pcalab.cases import Case
from pcalab.comparison import Array, NonArray, Value, format_value, has_unit_rows, normalize_rows

BLUE, ORANGE, GREY = "#0A84C6", "#D55E00", "#999999"  # distinct in both themes, and if colour-blind
SVG = """<figure><svg xmlns="http://www.w3.org/2000/svg" role="img" width="350"
 viewBox="-6.5 -13.2 17.7 17.7" style="max-width:100%;height:auto">
<title>Your mean and components over the true ones</title>
<g fill="currentColor" font-family="sans-serif" font-size=".65" text-anchor="middle">{ticks}</g>
<g transform="scale(1 -1)" fill="none">
<rect x="-5" y="-3" width="16" height="16" stroke="{grey}" stroke-width=".05"/>
<path d="{points}" stroke="{grey}" stroke-width=".2" stroke-linecap="round"/>{axes}</g>
</svg><figcaption>{caption}</figcaption></figure>"""


def render_axes_picture(mean: Value, components: Value, cloud: Case) -> str:
    """Return a figure whose caption states every change, or "" if `components` cannot be drawn."""
    if isinstance(components, NonArray) or components.shape[1:] != (2,) or not components.size:
        return ""
    if not (abs(components) < 1e100).all():
        return ""
    caption = [
        "The true mean and components are blue and solid. Your mean and the rows of your "
        "components are orange and dashed. The longer line is the first."
    ]
    coordinates = np.zeros(0) if isinstance(mean, NonArray) else mean.ravel()
    is_point = coordinates.size == 2 and np.isfinite(coordinates).all()
    origin = coordinates if is_point else cloud.mean
    visible_origin = np.clip(origin, [-2, 0], [8, 10])
    if not is_point:
        caption.append(f"Your mean is {format_value(mean)}, not a point, so it is not drawn.")
        caption.append("Your components are drawn from the true mean instead.")
    elif (visible_origin != origin).any():
        caption.append("Your mean is ({:.3g}, {:.3g}), and is moved into view.".format(*origin))
    if not has_unit_rows(components[:2]):
        lengths = " and ".join(f"{np.linalg.norm(row):.3g}" for row in components[:2])
        caption.append(f"Your components have length {lengths}, and are drawn as if it were 1.")
    if len(components) > 2:
        caption.append(f"Only 2 of your {len(components)} components are drawn.")
    ticks = [
        f'<text x="{n}" y="3.9">{n}</text><text x="-5.7" y="{0.2 - n}">{n}</text>'
        for n in (0, 5, 10)
    ]
    axes = _render_axes(cloud.mean, cloud.components, BLUE, "none", 0.35)
    directions = 0.7 * normalize_rows(components[:2])
    axes += _render_axes(visible_origin, directions, ORANGE, ".35 .25", 0.2 if is_point else 0)
    points = "".join(f"M{x:.2f} {y:.2f}h0" for x, y in cloud.X_train.tolist())
    text = escape(" ".join(caption))
    return SVG.format(ticks="".join(ticks), grey=GREY, points=points, axes=axes, caption=text)


def _render_axes(origin: Array, directions: Array, color: str, dashes: str, radius: float) -> str:
    """Each direction is drawn both ways from `origin`, because its sign is arbitrary."""
    ends = [
        (origin - size * row, origin + size * row)
        for row, size in zip(directions, (4, 2), strict=False)
    ]
    path = "".join("M{:.2f} {:.2f}L{:.2f} {:.2f}".format(*start, *end) for start, end in ends)
    return (
        f'<path d="{path}" stroke="{color}" stroke-width=".15" stroke-dasharray="{dashes}"/>'
        f'<circle cx="{origin[0]:.2f}" cy="{origin[1]:.2f}" r="{radius}" fill="{color}"/>'
    )
