"""The path of a lasso: its coefficients as the penalty weakens."""

from heldout.report.formats import number
from heldout.report.gallery import COLOURS, GREY, Gallery, Picture, wrapped
from heldout.store.results import ModelFiles

NAMED, MOST_DRAWN = 8, 200


def path_figure(model: ModelFiles, gallery: Gallery) -> Picture | None:
    if not model.wrote("path.csv") or (table := model.table("path")).empty:
        return None
    sizes = table.assign(size=table.estimate * table.column_sd).pivot_table("size", "strength", "term")
    order = sizes.iloc[0].abs().sort_values(ascending=False, kind="stable").index
    figure = gallery.figure(3.6)
    axes = figure.add_subplot(xscale="log")
    for term in order[NAMED:MOST_DRAWN]:
        axes.plot(sizes.index, sizes[term], color=GREY, lw=0.5, alpha=0.6)
    lines = [
        axes.plot(sizes.index, sizes[term], color=colour, lw=1.5)[0]
        for term, colour in zip(order[:NAMED], COLOURS, strict=False)
    ]
    axes.invert_xaxis()
    ticks = sizes.index[[0, len(sizes) // 2, -1]]
    axes.set_xticks(ticks, list(map(number, ticks)))
    axes.set_xticks([], minor=True)
    axes.set(
        xlabel="Strength λ, weakening to the right", ylabel="Coefficient × its column's\nstandard deviation"
    )
    figure.legend(lines, [wrapped(term, 24, 1) for term in order[:NAMED]], loc="outside right upper")
    caption = (
        "Each line is a column that the lasso lets in as its penalty weakens, down to this model's at the "
        f"right edge. The {len(lines)} largest are named."
    )
    return gallery.add(f"path_{model.name}", figure, caption)
