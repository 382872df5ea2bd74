"""`ViewerState`: what a viewer is showing. The session shares it with the exports, read-out and panel."""

import threading
from typing import NamedTuple

from volkit.viewers.document.document import Document
from volkit.viewers.document.render_loop import RenderedFrame, RenderRequest
from volkit.viewers.drawing.marks import PanePicture
from volkit.viewers.events import Event


class FrontendCapabilities(NamedTuple):
    """What a frontend can do. Each frontend puts its own into the state when it opens."""

    commands: frozenset[str] = frozenset()  # the commands for which its panel has a button
    has_panel: bool = True
    has_quad: bool = False  # whether it was granted quad-buffer stereo


class ViewerState:
    """The open document, the panes' sizes and the newest pictures.

    Hold `lock` to change the document, or to read several things that must agree.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.capabilities = FrontendCapabilities()
        self.document: Document | None = None  # None until the data has loaded, and after closing
        self.panes: dict[str, Event] = {}  # the last resize event of each pane
        self.requested: RenderRequest | None = None  # the frame that the render loop was last asked for
        self.shown: RenderedFrame | None = None  # the frame that it last delivered
        self.slice_picture: PanePicture | None = None
