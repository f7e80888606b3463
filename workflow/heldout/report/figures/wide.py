"""Pictures of wide data: example images, weights as images, and telling words."""

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from heldout.report.gallery import BLUE, GREY, Gallery, Picture, wrapped
from heldout.report.results import DatasetResults
from heldout.store.results import ModelFiles

WEIGHTS_ACROSS, MOST_WEIGHT_IMAGES = 5, 20


def image_sheet(results: DatasetResults, gallery: Gallery) -> Picture | None:
    images = results.overview.images
    if not images:
        return None
    width, examples = images.width, images.examples
    height, across = len(images.columns) // width, max(map(len, examples.values()))
    sheet = np.full((height * len(examples), width * across), np.nan)
    for line, pictures in enumerate(examples.values()):
        for place, text in enumerate(pictures):
            pixels = np.array(text.split(), float).reshape(height, width)
            sheet[line * height : (line + 1) * height, place * width : (place + 1) * width] = pixels
    figure = gallery.figure(min(8.0, 0.4 + 5.0 * sheet.shape[0] / sheet.shape[1]), 5.6)
    axes = figure.add_subplot(frame_on=False)
    axes.imshow(sheet, cmap="gray_r", interpolation="nearest")
    axes.set_yticks((np.arange(len(examples)) + 0.5) * height, [wrapped(label, 14, 1) for label in examples])
    axes.set(xticks=[], ylabel=wrapped(results.label(results.response), 40))
    return gallery.add("images", figure, "Training images, a line for each class.")


def weight_images(
    results: DatasetResults, model: ModelFiles, table: pd.DataFrame, gallery: Gallery
) -> Picture | None:
    images = results.overview.images
    if not images or not set(images.columns) <= set(table.term):
        return None
    groups = (
        list(table.groupby("class", sort=False))[:MOST_WEIGHT_IMAGES] if "class" in table else [("", table)]
    )
    weights = {
        label: part.set_index("term").estimate[images.columns].to_numpy().reshape(-1, images.width)
        for label, part in groups
    }
    reach = float(np.nanquantile(np.abs(list(weights.values())), 0.995)) or 1.0
    across = min(len(weights), WEIGHTS_ACROSS)
    lines = -(-len(weights) // across)
    figure = gallery.figure(1.5 * lines + 0.4)
    for place, (label, pixels) in enumerate(weights.items()):
        axes = figure.add_subplot(
            lines, across, place + 1, xticks=[], yticks=[], title=wrapped(label, 14, 1), frame_on=False
        )
        shown = axes.imshow(pixels, cmap="RdBu", vmin=-reach, vmax=reach)
    figure.colorbar(
        shown,
        ax=figure.axes,
        shrink=0.8,
        label="Weight (log odds per unit)" if results.has_classes else "Weight",
    )
    return gallery.add(
        f"weights_{model.name}",
        figure,
        "The weights, drawn as images: ink on a blue pixel speaks for the class, and on a red one against "
        "it.",
    )


def telling_words(results: DatasetResults, gallery: Gallery) -> Picture | None:
    if not results.overview.words:
        return None
    groups = list(pd.DataFrame(map(dict, results.overview.words)).groupby("label", sort=False))
    lines = -(-len(groups) // 2)
    figure = gallery.figure(3.9 * lines + 0.2)
    for place, (label, words) in enumerate(groups):
        axes, at = figure.add_subplot(lines, 2, place + 1), np.arange(len(words))
        axes.barh(
            at - 0.2, words.rows_of_class / words.class_size, 0.4, color=BLUE, label=wrapped(label, 14, 1)
        )
        axes.barh(at + 0.2, words.other_rows / words.other_size, 0.4, color=GREY, label="the rest")
        axes.set_yticks(at, [wrapped(word, 16, 1) for word in words.word])
        axes.set(
            title=wrapped(f"Words that mark {label}", 34, 1),
            xlabel="Training rows that hold the word",
            ylim=(len(words) - 0.4, -0.6),
        )
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.legend(loc="lower right")
    return gallery.add(
        "words",
        figure,
        "The most telling words: those that are both widespread in one class and rare in the rest.",
    )
