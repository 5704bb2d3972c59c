"""Draws a pipeline or a stage in a notebook: a box for each stage, from top to bottom, that opens to its settings."""

from html import escape
from itertools import groupby
from typing import Any

# Greys with transparency suit light and dark notebooks alike.
_STYLE = """<style>
.visword-flow{display:inline-flex;flex-direction:column;gap:2px;padding:8px;font:13px/1.4 sans-serif;
 border:1px dashed #888;border-radius:6px;text-align:left}
.visword-flow details{padding:3px 10px;border:1px solid #8886;border-radius:4px;background:#4682b422}
.visword-flow summary{cursor:pointer}
.visword-flow small{opacity:.7;margin-left:.6em}
.visword-flow i{font-style:normal;text-align:center;line-height:1;opacity:.6}
.visword-flow pre{margin:4px 0;max-width:40em;white-space:pre-wrap;background:none}
.visword-beside{display:flex;gap:8px;align-items:flex-start;justify-content:center}
</style>"""


def diagram(component: Any) -> str:
    if component.kind:
        return f'{_STYLE}<div class="visword-flow">{_box(component, component.kind, "open")}</div>'
    fitted = getattr(component, "is_fitted", None)
    return _STYLE + _flow(component, "" if fitted is None else "fitted" if fitted else "not fitted")


def _flow(chain: Any, note: str) -> str:
    parts = list(chain.parts())
    if hasattr(getattr(chain, "classifier", None), "fit") and ("classifier",) not in dict(parts):
        parts.append((("classifier",), chain.classifier))  # one of scikit-learn's
    # The parameters are not declared in the order in which an image meets them.
    places = {"read": -2, "preprocess": -1, "normalize": 1, "kernel": 2, "classifier": 3}
    parts.sort(key=lambda item: places.get(item[0][0], 0))
    steps = []
    for name, group in groupby(parts, lambda item: item[0][0]):
        if name == "channels":
            flows = (_flow(part, f"channels.{key[1]}") for key, part in group)
            steps.append(f'<div class="visword-beside">{"".join(flows)}</div>')
        else:
            steps += [_box(part, ".".join(map(str, key))) for key, part in group]
    title = _box(chain, note, 'style="border:0;background:none"', without={key[0] for key, _ in parts})
    return f'<div class="visword-flow">{title}{"<i>↓</i>".join(steps)}</div>'


def _box(part: Any, note: str, attributes: str = "", without: Any = ()) -> str:
    if hasattr(getattr(part, "estimator", None), "get_params"):  # one of scikit-learn's, in its adapter
        part = part.estimator
    values = part.get_params(deep=False).items()
    settings = "\n".join(f"{name} = {value!r}" for name, value in values if name not in without) or "no settings"
    return (
        f"<details {attributes}><summary><b>{escape(type(part).__name__)}</b><small>{escape(note)}</small></summary>"
        f"<pre>{escape(settings)}</pre></details>"
    )
