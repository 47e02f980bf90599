"""Sliders, menus and buttons that redraw a picture. They use only what ipywidgets 7 and 8 have in common."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from html import escape
from inspect import signature
from numbers import Real
from typing import Any, ClassVar
from weakref import WeakSet

import ipywidgets

from nelib.core.errors import format_error
from nelib.viz.fallback import display_widget
from nelib.viz.picture import Picture


def _create_control(name: str, options: Sequence[Any], default: Any) -> Any:
    """Return a slider over numeric `options`, or else a dropdown, set to `default` if that is an option."""
    common_options = {"description": name.replace("_", " "), "style": {"description_width": "initial"}}
    value = default if default in options else options[0]
    if not all(isinstance(option, Real) for option in options):
        return ipywidgets.Dropdown(
            options=[(str(option), option) for option in options], value=value, **common_options
        )
    labelled = [(f"{option:,g}", option) for option in options]
    # Redrawing during a drag would queue more pictures than can be drawn.
    return ipywidgets.SelectionSlider(
        options=labelled, value=value, continuous_update=False, **common_options
    )


class Panel:
    """A row of `controls` above a picture. Hosts that cannot run widgets show `initial_picture`."""

    def __init__(self, controls: Mapping[str, Any], initial_picture: Picture) -> None:
        self.controls = controls
        self.image = ipywidgets.Image(value=initial_picture.png, format="png", layout={"max_width": "100%"})
        self.problem = ipywidgets.HTML()
        row = ipywidgets.HBox(list(controls.values()), layout={"flex_flow": "row wrap"})
        self.box = ipywidgets.VBox([row, self.problem, self.image], layout={"align_items": "flex-start"})

    def redraw(self, draw: Callable[[], Picture], event: Any) -> None:
        """Replace the image with the result of `draw`, or show its error. The widget's `event` is ignored."""
        try:
            self.image.value, self.problem.value = draw().png, ""
        except Exception as error:  # JupyterLab only logs the error, and leaves a stale picture
            self.problem.value = f"<b>This picture is out of date.</b> {escape(format_error(error))}"
            raise

    def _ipython_display_(self) -> None:
        png = b64encode(self.image.value).decode()
        display_widget(self.box, {"image/png": png}, f'<img src="data:image/png;base64,{png}">')


class Buttons(Panel):
    """Buttons above the picture `first`. `moves` maps each label to a callback that returns a new picture."""

    def __init__(self, first: Picture, moves: Mapping[str, Callable[[], Picture]]) -> None:
        super().__init__({name: ipywidgets.Button(description=str(name)) for name in moves}, first)
        for name, callback in moves.items():
            self.controls[name].on_click(partial(self.redraw, callback))


class Explorer(Panel):
    """A panel that calls `draw` whenever a control changes. `options` holds each argument's values."""

    shown: ClassVar[WeakSet["Explorer"]] = WeakSet()  # so that tests can move every control in a notebook

    def __init__(self, draw: Callable[..., Picture], options: dict[str, Sequence[Any]]) -> None:
        defaults = {name: parameter.default for name, parameter in signature(draw).parameters.items()}
        controls = {
            name: _create_control(name, list(values), defaults.get(name)) for name, values in options.items()
        }
        self.draw, self.controls = draw, controls
        super().__init__(controls, self._draw_picture())
        for control in controls.values():
            control.observe(partial(self.redraw, self._draw_picture), "value")
        self.shown.add(self)

    def _draw_picture(self) -> Picture:
        return self.draw(**{name: control.value for name, control in self.controls.items()})


def explore(draw: Callable[..., Picture], **options: Sequence[Any]) -> Explorer:
    """Return a widget that redraws the picture of `draw`, with one control per keyword in `options`.

    Each keyword lists the values of one argument: numbers give a slider, and other values a dropdown.
    A control starts at the default of its argument, if there is one.
    """
    return Explorer(draw, options)
