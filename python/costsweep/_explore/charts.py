"""The explorer's two charts, in Bokeh. They have no data and no user's text until the page runs."""

from typing import Any, NamedTuple

from costsweep._plot import style
from costsweep._support.imports import import_extra

_DASHES = ((), (8, 4), (2, 3), (9, 3, 2, 3), (14, 5), (2, 7), (5, 2))


class Look(NamedTuple):
    """Dashes tell the models apart as well as colours do."""

    colour: str
    dashes: tuple[int, ...]


def look(model: int) -> Look:
    return Look(style.MODELS[model % len(style.MODELS)], _DASHES[model % len(_DASHES)])


def library() -> list[str]:
    found = import_extra("bokeh.resources", "explore").Resources(
        mode="inline", components=["bokeh"], log_level="error"
    )
    return list(found.js_raw)


def empty_charts(models: int, rank: str) -> dict[str, Any]:
    """By the id of the element that each goes in. The script finds their parts by name."""
    threshold = "Threshold of expected saving, in money" if rank == "saving" else "Threshold"
    cost = _figure("cost", threshold, "Total cost", "0,0.[0000]a")
    _draw(cost.line, "ruled out", line_color="#767676", line_width=2, line_dash=[2, 4])
    _draw(cost.line, "allowed", line_color=style.INK, line_width=2)
    roc = _figure("roc", "Share of the others flagged", "Share of real ones found", "0.[000]%")
    roc.xaxis.formatter = roc.yaxis[0].formatter
    _draw(roc.patch, "region", fill_color=style.LESSER, fill_alpha=0.5, line_color="#555555")
    for i in range(models):
        colour, dashes = look(i)
        _draw(roc.line, f"model {i}", line_color=colour, line_width=2.5, line_dash=list(dashes))
    for figure in (cost, roc):
        marker = {"marker": "star", "size": 18, "line_color": style.INK}
        _draw(figure.scatter, f"{figure.name} best", fill_color=style.CHOSEN, **marker)
    return {x.name: import_extra("bokeh.embed", "explore").json_item(x) for x in (cost, roc)}


def _figure(name: str, x_label: str, y_label: str, y_format: str) -> Any:
    figure = import_extra("bokeh.plotting", "explore").figure(
        name=name,
        x_axis_label=x_label,
        y_axis_label=y_label,
        x_range=(0, 1),
        y_range=(0, 1),
        height=320,
        sizing_mode="stretch_width",
        tools="",
        toolbar_location=None,
    )
    figure.yaxis.formatter = import_extra("bokeh.models", "explore").NumeralTickFormatter(
        format=y_format
    )
    figure.axis.axis_label_text_font_style = "normal"
    figure.axis.minor_tick_line_color = None
    return figure


def _draw(glyph: Any, name: str, **look: Any) -> None:
    source = import_extra("bokeh.models", "explore").ColumnDataSource({"x": [], "y": []}, name=name)
    glyph("x", "y", source=source, **look)
