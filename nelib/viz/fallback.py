"""Displays a widget so that a saved notebook still shows its content without the kernel that created it.

A widget's output refers to a model in the kernel, and includes a static version for hosts that cannot run
widgets. JupyterLab ignores that version, and prints an error once the model is gone. So a second output
holds a hidden copy, and a style sheet that shows the copy in place of a widget that did not render.
"""

from typing import Any

from IPython.display import display

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
FALLBACK_CLASS = "nelib-fallback"
# Colab restores a saved widget with controls that do nothing, so this is visible by default.
HINT = (
    '<small class="nelib-hint">If the controls are missing or do not respond, '
    "run the notebook from the top down to this cell.</small>"
)
# The selectors match JupyterLab and Notebook 7, where each output is a `.jp-OutputArea-child`. Only the
# widget renderer sets no `data-mime-type`, so a static version, as in an untrusted notebook, stays visible.
STYLE = f"""<style>
.jp-OutputArea-child:not(:has(> [data-mime-type])):has(+ * .{FALLBACK_CLASS}) {{
  &:not(:has(.nelib-widget)) {{ display: none; }}
  &:not(:has(.nelib-widget)) + * .{FALLBACK_CLASS} {{ display: block !important; }}
  &:has(.nelib-widget:not(.jupyter-widgets-disconnected)) + * {{ display: none; }}
}}
</style>"""


def display_widget(widget: Any, static_data: dict[str, str], static_html: str) -> None:
    """Display `widget`. Its static version is given twice: as the MIME bundle `static_data`, and as HTML."""
    widget.add_class("nelib-widget")
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    display({WIDGET_VIEW: view, **static_data, "text/plain": "<widget>"}, raw=True)
    hidden_copy = f'<div class="{FALLBACK_CLASS}" style="display: none">{static_html}</div>'
    display({"text/html": STYLE + hidden_copy + HINT}, raw=True)
