// Follows jupyter_rfb's own script, and takes two waits out of it. Under a version with other names it does nothing.

if (typeof AnywidgetRenderView === "function" && typeof RendercanvasAnywidgetModel === "function") {
  const MOVE_MILLISECONDS = 30;
  const [view, model] = [AnywidgetRenderView.prototype, RendercanvasAnywidgetModel.prototype];
  const { onEvent, setThrottle } = view;

  // jupyter_rfb holds every move back. Here one waits only if another has just left.
  view.setThrottle = function () {
    setThrottle.call(this, 0);
  };
  view.onEvent = function (event) {
    const sendHeld = () => {
      const held = this.heldMove;
      this.heldMove = this.moveTimer = null;
      if (held) this.onEvent(held);
    };
    if (event.type !== "pointer_move") {
      if (this.heldMove) onEvent.call(this, this.heldMove);
      this.heldMove = null;
    } else if (this.moveTimer) {
      this.heldMove = event;
      return;
    } else {
      this.moveTimer = setTimeout(sendHeld, MOVE_MILLISECONDS);
    }
    onEvent.call(this, event);
  };

  // A frame begins to load when it arrives, not at the page's next frame.
  if (model._animate) model._request_animation_frame = model._animate;
}
