"""Pictures of wide data: example images, weights as images, and telling words."""

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from heldout.report.figures.gallery import BLUE, GREY, Gallery, wrapped
from heldout.report.figures.pictures import Picture
from heldout.report.figures.sheet import legend_above
from heldout.report.results import DatasetResults
from heldout.store.results import ModelFiles

WEIGHTS_ACROSS = 5
MOST_WEIGHT_IMAGES = 20
MISTAKES_ACROSS = 6


def image_sheet(results: DatasetResults, gallery: Gallery) -> Picture | None:
    images = results.overview.images
    if not images:
        return None
    width = images.width
    examples = images.examples
    height = len(images.columns) // width
    across = max(map(len, examples.values()))
    sheet = np.full((height * len(examples), width * across), np.nan)
    for line, pictures in enumerate(examples.values()):
        for place, text in enumerate(pictures):
            pixels = np.array(text.split(), float).reshape(height, width)
            sheet[line * height : (line + 1) * height, place * width : (place + 1) * width] = pixels
    figure = gallery.figure(min(6.0, 0.3 + 3.8 * sheet.shape[0] / sheet.shape[1]))
    axes = figure.add_subplot(frame_on=False)
    axes.imshow(sheet, cmap="gray_r", interpolation="nearest")
    axes.set_yticks((np.arange(len(examples)) + 0.5) * height, [wrapped(label, 14, 1) for label in examples])
    axes.set(xticks=[], ylabel=wrapped(results.label(results.response), 40))
    caption = "Training images, a row for each class." if results.has_classes else "Training images."
    return gallery.add("images", figure, caption)


def weight_images(results: DatasetResults, model: ModelFiles, gallery: Gallery) -> Picture | None:
    images = results.overview.images
    table = model.table("coefficients")
    if not images or not set(images.columns) <= set(table.term):
        return None
    groups = list(table.groupby("class", sort=False)) if "class" in table else [("", table)]
    weights = {
        label: part.set_index("term").estimate[images.columns].to_numpy().reshape(-1, images.width)
        for label, part in groups[:MOST_WEIGHT_IMAGES]
    }
    reach = float(np.nanquantile(np.abs(list(weights.values())), 0.995)) or 1.0
    across = min(len(weights), WEIGHTS_ACROSS)
    lines = -(-len(weights) // across)
    figure = gallery.figure(1.1 * lines + 0.7)
    for place, (label, pixels) in enumerate(weights.items()):
        axes = figure.add_subplot(lines, across, place + 1, xticks=[], yticks=[], frame_on=False)
        axes.set_title(wrapped(label, 14, 1))
        shown = axes.imshow(pixels, cmap="RdBu", vmin=-reach, vmax=reach)
    figure.colorbar(
        shown,
        ax=figure.axes,
        shrink=0.7,
        aspect=30,
        location="bottom",
        ticks=MaxNLocator(3, symmetric=True),
        label="Weight (log odds per unit)" if results.has_classes else "Weight",
    )
    raised = "makes the class more likely" if results.has_classes else "raises the prediction"
    caption = (
        f"The weights (coefficients) of the model “{model.name}”, drawn as images. Ink on a blue pixel "
        f"{raised}, and ink on a red one does the opposite."
    )
    return gallery.add(f"weights_{model.name}", figure, caption)


def telling_words(results: DatasetResults, gallery: Gallery) -> Picture | None:
    if not results.overview.words:
        return None
    groups = list(pd.DataFrame(map(dict, results.overview.words)).groupby("label", sort=False))
    sheet = gallery.sheet([3.3] * len(groups), 2.2, 4)
    for axes, (label, words) in zip(sheet.panels, groups, strict=True):
        at = np.arange(len(words))
        own = axes.barh(at - 0.2, words.rows_of_class / words.class_size, 0.4, color=BLUE)
        rest = axes.barh(at + 0.2, words.other_rows / words.other_size, 0.4, color=GREY)
        axes.set_yticks(at, [wrapped(word, 14, 1) for word in words.word])
        axes.set(xlabel="Training rows with it", ylim=(len(words) - 0.4, -0.6))
        axes.xaxis.set_major_locator(MaxNLocator(2, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
        legend_above(
            axes,
            wrapped(results.label(results.response), 22, 1),
            [(own[0], wrapped(label, 20, 1)), (rest[0], "the rest")],
            26,
        )
    caption = "The words that best mark each class: those that are common in it and rare in the rest."
    return gallery.add("words", sheet, caption)


def worst_mistakes(results: DatasetResults, gallery: Gallery) -> Picture | None:
    images = results.overview.images
    mistakes = results.overview.mistakes
    if not (images and mistakes):
        return None
    is_brief = all(len(mistake.observed + mistake.predicted) <= 4 for mistake in mistakes.worst)
    across = MISTAKES_ACROSS if is_brief else 4
    lines = -(-len(mistakes.worst) // across)
    figure = gallery.figure(lines * (0.3 + 4.2 / across))
    for place, mistake in enumerate(mistakes.worst):
        axes = figure.add_subplot(lines, across, place + 1, xticks=[], yticks=[], frame_on=False)
        pixels = np.array(mistake.pixels.split(), float).reshape(-1, images.width)
        axes.imshow(pixels, cmap="gray_r", interpolation="nearest")
        axes.set_title(wrapped(f"{mistake.observed} → {mistake.predicted}", 12, 2))
    caption = (
        f"The worst mistakes of “{mistakes.model}” on held-out images: those whose true class got the least "
        "probability. Above each is its true class → the predicted one."
    )
    return gallery.add("mistakes", figure, caption)
