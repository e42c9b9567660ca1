"""Charts as a reader of the SVG finds them."""

from xml.etree import ElementTree

import numpy as np

from closs.charts import draw
from closs.operations.request import validate

SVG = "{http://www.w3.org/2000/svg}"
BLUE, GREY, ORANGE = "#1f5fbf", "#5f6b7a", "#c8500a"


class Drawing:
    def __init__(self, svg):
        self.svg, self.root = svg, ElementTree.fromstring(svg)
        self.texts = [text.text for text in self.root.iter(f"{SVG}text")]

    def marks(self, paint):
        """The place, in points, of each marker on the first axes whose style holds `paint`."""
        axes = self.root.find(f".//{SVG}g[@id='axes_1']")
        found = [use for use in axes.iter(f"{SVG}use") if paint in use.get("style")]
        return np.array([[float(use.get("x")), float(use.get("y"))] for use in found])

    def x_values(self, places):
        """What the ticks of a linear x axis say these places mean."""
        ticks = [g for g in self.root.iter(f"{SVG}g") if g.get("id", "").startswith("xtick")]
        labels = [tick.find(f".//{SVG}text") for tick in ticks]
        at = [float(label.get("x")) for label in labels]
        values = [float(label.text.replace("−", "-").replace(",", "")) for label in labels]
        return np.polyval(np.polyfit(at, values, 1), places)


def drawn(operation, chart=None, **fields):
    request = validate(operation.__annotations__["request"], fields)
    reply = operation(request)
    return Drawing(draw(request, reply, chart)), reply
