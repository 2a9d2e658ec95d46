"""The lesson's plots. They receive arrays, and never call the student's class."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import ArrayLike

from pcalab.comparison import Array, compute_signs
from pcalab.data import load_labels
from pcalab.diagnosis.public_data import load_public_data
from pcalab.student.axes_picture import BLUE, GREY, ORANGE

SPECIES = [("setosa", BLUE, "o"), ("versicolor", ORANGE, "s"), ("virginica", "#009E73", "^")]


def to_real_array(values: ArrayLike) -> Array:
    """A correct class may return lists, or complex numbers with no imaginary part."""
    return np.real(np.asarray(values))


def change_of_axes() -> None:
    cloud, origin = load_public_data().cases.cloud[0], np.zeros(2)
    stages = [
        ("1. Raw", cloud.X_train, cloud.mean, cloud.axes, "x", "y"),
        ("2. Centered", cloud.centered_train, origin, cloud.axes, "x - mean of x", "y - mean of y"),
        ("3. Turned", cloud.scores_train, origin, np.eye(2), "score 1", "score 2"),
    ]
    _, panels = plt.subplots(1, 3, figsize=(11, 4), layout="constrained")
    for panel, (title, points, center, axes, x, y) in zip(panels, stages, strict=True):
        panel.axhline(0, color="black", linewidth=0.6)
        panel.axvline(0, color="black", linewidth=0.6)
        panel.scatter(*points.T, s=10, color=GREY)
        panel.arrow(*center, *(5 * axes[0]), width=0.12, color=BLUE, label="component 1")
        panel.arrow(*center, *(2.5 * axes[1]), width=0.12, color=ORANGE, label="component 2")
        panel.set(title=title, xlabel=x, ylabel=y, xlim=(-7, 12), ylim=(-7, 12), aspect="equal")
    panels[2].legend(loc="upper right")
    plt.show()


def plot_iris(my_scores: ArrayLike, their_scores: ArrayLike) -> None:
    species = load_labels("iris")
    scores_by_title = {
        "Your MyPCA": to_real_array(my_scores),
        "scikit-learn": to_real_array(their_scores),
    }
    figure, panels = plt.subplots(
        1, 2, figsize=(9, 3.4), sharex=True, sharey=True, layout="constrained"
    )
    for panel, (title, points) in zip(panels, scores_by_title.items(), strict=True):
        for index, (name, color, marker) in enumerate(SPECIES):
            species_points = points[species == index]
            panel.scatter(
                species_points[:, 0],
                species_points[:, 1],
                s=14,
                color=color,
                marker=marker,
                label=name,
            )
        panel.set(title=title, xlabel="score 1", ylabel="score 2", aspect="equal")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    plt.show()


def plot_scree(shares: ArrayLike) -> None:
    shares = to_real_array(shares)
    numbers = np.arange(1, len(shares) + 1)
    _, panel = plt.subplots(figsize=(7, 3.3), layout="constrained")
    panel.bar(numbers, shares, color=BLUE, label="this component")
    panel.plot(numbers, shares.cumsum(), ".-", color=ORANGE, label="all components up to this one")
    panel.axhline(0.9, color=GREY, linestyle="--", label="90%")
    panel.set(title="Scree plot", xlabel="component", ylabel="share of the variance")
    panel.legend(loc="center right")
    plt.show()


def plot_components(mean: ArrayLike, components: ArrayLike) -> None:
    rows = to_real_array(components)
    figure, panels = plt.subplots(1, len(rows) + 1, figsize=(11, 1.8), layout="constrained")
    _draw_image(panels[0], to_real_array(mean), "mean", cmap="gray")
    max_weight = abs(rows).max()
    for number, row in enumerate(rows, 1):
        image = _draw_image(
            panels[number],
            row,
            f"component {number}",
            cmap="PuOr",
            vmin=-max_weight,
            vmax=max_weight,
        )
    figure.colorbar(image, ax=panels, label="weight", shrink=0.7, pad=0.01)
    plt.show()


def plot_reconstructions(original: Array, rebuilt: dict[int, ArrayLike]) -> None:
    """The keys of `rebuilt` are the numbers of components used."""
    _, panels = plt.subplots(1, len(rebuilt) + 1, figsize=(11, 2), layout="constrained")
    style = {"cmap": "gray", "vmin": original.min(), "vmax": original.max()}
    for panel, (k, row) in zip(panels, rebuilt.items(), strict=False):
        error = np.linalg.norm(to_real_array(row) - original)
        _draw_image(panel, to_real_array(row), f"k = {k}\nerror {error:.1f}", **style)
    _draw_image(panels[-1], original, "original", **style)
    plt.show()


def plot_accuracy(my_components: ArrayLike, eigenvectors: ArrayLike | None = None) -> None:
    """Plot the error of components of `steep_data()`, beside that of the covariance method."""
    arrays = load_public_data().lesson_arrays
    if eigenvectors is None:
        eigenvectors = arrays["covariance_axes"]
    series = {
        "your MyPCA": (to_real_array(my_components), BLUE, "o-"),
        "covariance eigenvectors": (to_real_array(eigenvectors), ORANGE, "s--"),
    }
    _, panel = plt.subplots(figsize=(7, 3.5), layout="constrained")
    for name, (rows, color, style) in series.items():
        signed_axes = compute_signs(rows, arrays["axes"])[:, None] * arrays["axes"]
        errors = np.maximum(np.linalg.norm(rows - signed_axes, axis=1), 1e-16)
        panel.loglog(arrays["singular_values"], errors, style, color=color, label=name)
    panel.set(xlabel="the component's singular value", ylabel="distance from the true direction")
    panel.set_title("Error in each component")
    panel.invert_xaxis()
    panel.legend()
    plt.show()


def _draw_image(panel: Any, row: Array, title: str, **style: Any) -> Any:
    side = round(row.size**0.5)
    panel.set(title=title, xticks=[], yticks=[])
    return panel.imshow(row.reshape(side, side), **style)
