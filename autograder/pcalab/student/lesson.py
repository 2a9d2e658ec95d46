"""Everything that the notebook calls, so that it needs one import."""

from IPython.display import HTML, display

from pcalab.comparison import Array, to_value
from pcalab.diagnosis.public_data import load_public_data
from pcalab.names import CLASS_NAME
from pcalab.student import kernel
from pcalab.student.axes_picture import render_axes_picture
from pcalab.student.cards import Grader, create_card, going_further
from pcalab.student.plots import (
    change_of_axes,
    plot_accuracy,
    plot_components,
    plot_iris,
    plot_reconstructions,
    plot_scree,
)
from pcalab.student.saved_notebook import hand_in
from pcalab.student.time_limit import limit_call_time
from pcalab.student.tracing import trace_method


def ready() -> bool:
    """Return whether the lesson's cells can use the class, and print a message if not."""
    check_ids = ["mean", "components-shape", "agrees-with-sklearn", "scores-shape", "transform-new"]
    if create_card("", check_ids).is_passing:
        return True
    print("This cell needs your MyPCA. Run it again once the fit and transform checks pass.")
    return False


def steep_data() -> Array:
    return load_public_data().lesson_arrays["data"].copy()


def your_axes() -> None:
    data, cls, figure = load_public_data(), kernel.get_namespace().get(CLASS_NAME), ""
    if isinstance(cls, type):
        with limit_call_time(data.timeout_seconds):
            variables = trace_method(cls, "fit", data.cases.cloud[0]).variables
        mean, components = (to_value(variables[f"self.{name}"]) for name in ("mean", "components"))
        figure = render_axes_picture(mean, components, data.cases.cloud[0])
    if figure:
        display(HTML(figure))
    else:
        print('No picture shows this yet. Fix what grader.check("fit") names, and run this again.')
