"""A pytest plugin for nbval: at the end of each notebook, move every control of every widget."""

MOVE_ALL_CONTROLS = """
import jax
from nelib.viz.widgets import Explorer

_events = []
jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: _events.append(event))
assert len(Explorer.shown) == {widgets}
for _widget in list(Explorer.shown):
    for _name, _control in _widget.controls.items():
        _images, _initial_index = {{bytes(_widget.image.value)}}, _control.index
        for _control.index in (len(_control.options) - 1, len(_control.options) // 2, 0, _initial_index):
            assert not _widget.problem.value, _widget.problem.value
            _images.add(bytes(_widget.image.value))
        assert len(_images) > 1, f"{{_name}} of {{_widget.draw}} changes nothing"
        assert not any("backend_compile" in event for event in _events), f"{{_name}} compiles"
"""


def pytest_collection_modifyitems(items):
    for path in {item.path for item in items}:
        cells = [item.cell for item in items if item.path == path]
        cells[-1].source += MOVE_ALL_CONTROLS.format(
            widgets=sum(cell.source.count("explore(") for cell in cells)
        )
