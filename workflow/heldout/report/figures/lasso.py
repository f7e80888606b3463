"""The path of a lasso: its coefficients as the penalty weakens."""

from heldout.display.formats import number
from heldout.report.figures.gallery import COLOURS, GREY, WIDTH, Gallery, wrapped
from heldout.report.figures.pictures import Picture
from heldout.report.figures.sheet import legend_above
from heldout.store.results import ModelFiles

NAMED, MOST_DRAWN = 8, 200


def path_figure(model: ModelFiles, gallery: Gallery) -> Picture | None:
    if not model.wrote("path.csv") or (table := model.table("path")).empty:
        return None
    sizes = table.assign(size=table.estimate * table.column_sd).pivot_table("size", "strength", "term")
    order = sizes.iloc[0].abs().sort_values(ascending=False, kind="stable").index
    sheet = gallery.sheet([3.8], WIDTH)
    (axes,) = sheet.panels
    axes.set_xscale("log")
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
    legend_above(axes, [(line, wrapped(term, 22, 1)) for line, term in zip(lines, order, strict=False)], 54)
    caption = (
        "Each line is a column that the lasso lets in as its penalty weakens, down to this model's at the "
        f"right edge. The {len(lines)} largest are named."
    )
    return gallery.add(f"path_{model.name}", sheet, caption)
