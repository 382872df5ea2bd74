// A pane paints a picture and its marks, and sends the mouse's and the fingers' events.

const ZOOM_PER_NOTCH = 1.15;
const WHEEL_UNITS_PER_NOTCH = [100, 3, 1]; // pixels, lines, pages
const BUTTONS = ["left", "middle", "right"];
const INTERLACED = ["rows", "columns", "checker"];
const FOLLOW_MILLISECONDS = 100;
const MOST_BORDER = 16;
const FINGER_RADIUS = 12; // as far as the session picks a dot from

const cssColour = ([red, green, blue, alpha]) => `rgba(${red}, ${green}, ${blue}, ${alpha / 255})`;

function paintMark(context, mark) {
  context.fillStyle = context.strokeStyle = cssColour(mark.colour);
  context.beginPath();
  mark.points?.forEach((point) => context.lineTo(...point));
  if (mark.kind === "line") {
    context.lineWidth = mark.width;
    context.stroke();
  } else if (mark.kind === "area") {
    context.fill();
  } else if (mark.kind === "dot") {
    context.arc(...mark.at, mark.radius, 0, 2 * Math.PI);
    context.fill();
    context.lineWidth = 1.5;
    context.strokeStyle = cssColour(mark.rim);
    context.stroke();
  } else {
    const em = mark.size;
    context.font = `${em}px system-ui, sans-serif`;
    context.textBaseline = "middle";
    const length = context.measureText(mark.text).width;
    const [x, y] = [mark.at[0] - mark.anchor * length, mark.at[1]];
    if (mark.backdrop) {
      context.fillStyle = cssColour(mark.backdrop);
      context.fillRect(x - em / 2, y - 0.8 * em, length + em, 1.6 * em);
    }
    context.fillStyle = cssColour(mark.colour);
    context.fillText(mark.text, x, y);
  }
}

class Pane {
  constructor(element, send) {
    this.element = element;
    this.send = (kind, fields) => send({ kind, pane: element.id, ...fields });
    this.picture = element.appendChild(document.createElement("canvas"));
    this.overlay = element.appendChild(document.createElement("canvas"));
    this.groups = [];
    this.pointers = new Map();
    this.size = this.pixels = this.pictureSize = this.position = null;
    this.undecided = null; // where a finger has touched the editor, until it is clear that it does not scroll
    const observer = new ResizeObserver(([entry]) => this.measure(entry));
    try {
      observer.observe(element, { box: "device-pixel-content-box" });
    } catch {
      observer.observe(element); // Safari has no device-pixel-content-box
    }
    element.onpointerdown = (event) => this.press(event);
    element.onpointermove = (event) => this.move(event);
    element.onpointerup = element.onpointercancel = (event) => this.release(event);
    element.onpointerleave = () => this.send("leave");
    // The browser scrolls the panel for a swipe over the editor, unless that starts on a dot.
    const keepDot = (event) => element.id === "editor" && this.isOnDot(this.place(event.touches[0])) && event.preventDefault();
    element.addEventListener("touchstart", keepDot, { passive: false });
    element.ondblclick = (event) => this.send("double", { at: this.place(event) });
    element.oncontextmenu = (event) => event.preventDefault();
    if (element.id !== "editor") element.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  measure(entry) {
    const { width, height } = entry.contentRect;
    if (width < 2 || height < 2) return;
    const estimate = [width, height].map((edge) => Math.round(edge * devicePixelRatio));
    const exact = entry.devicePixelContentBoxSize?.[0];
    this.size = [width, height].map(Math.round);
    // The exact size ignores an emulated pixel ratio, so it counts only if it agrees with the estimate.
    this.pixels = exact && Math.abs(exact.inlineSize - estimate[0]) < 2 ? [exact.inlineSize, exact.blockSize] : estimate;
    this.sendGeometry();
    this.paint();
  }

  sendGeometry() {
    if (!this.size) return;
    this.position = this.screenPosition();
    this.send("resize", { size: this.size, pixels: this.pixels.map((edge) => Math.max(edge, 2)), position: this.position });
  }

  screenPosition() {
    const box = this.element.getBoundingClientRect();
    // Only Firefox tells where the page begins. Elsewhere the window is taken to have one border on three sides.
    const border = Math.min(Math.max(outerWidth - innerWidth, 0) / 2, MOST_BORDER);
    const page = [window.mozInnerScreenX ?? screenX + border, window.mozInnerScreenY ?? screenY + outerHeight - innerHeight - border];
    return [page[0] + box.left, page[1] + box.top].map((edge) => (document.fullscreenElement ? 0 : Math.round(edge * devicePixelRatio)));
  }

  // An interlaced picture must follow the screen's rows, and no event tells that a window has moved.
  followWindow(isInterlaced) {
    const check = () => String(this.position) === String(this.screenPosition()) || this.sendGeometry();
    if (isInterlaced) this.follower ??= setInterval(check, FOLLOW_MILLISECONDS);
    else this.follower = clearInterval(this.follower);
  }

  isOnDot([x, y]) {
    const dots = this.groups.flatMap((group) => group.marks).filter((mark) => mark.kind === "dot");
    return dots.some(({ at }) => Math.hypot(at[0] - x, at[1] - y) <= FINGER_RADIUS);
  }

  place(event) {
    const box = this.element.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  // Returns the middle of all pointers that are down, and how far apart the first two are.
  gesture() {
    const places = [...this.pointers.values()];
    const at = [0, 1].map((axis) => places.reduce((sum, place) => sum + place[axis], 0) / places.length);
    const [one, other = one] = places;
    return { at, spread: Math.hypot(one[0] - other[0], one[1] - other[1]) };
  }

  press(event) {
    document.activeElement?.blur();
    this.element.setPointerCapture(event.pointerId);
    if (this.pointers.size) this.send("release");
    this.pointers.set(event.pointerId, this.place(event));
    const { at } = this.gesture();
    const pans = event.shiftKey || this.pointers.size > 1;
    const mayScroll = this.element.id === "editor" && event.pointerType === "touch" && !pans && !this.isOnDot(at);
    this.undecided = mayScroll ? at : null;
    if (!mayScroll) this.send("press", { at, button: pans ? "middle" : (BUTTONS[event.button] ?? "middle") });
  }

  decide() {
    if (this.undecided) this.send("press", { at: this.undecided, button: "left" });
    this.undecided = null;
  }

  move(event) {
    if (!this.pointers.has(event.pointerId)) {
      if (event.pointerType !== "touch") this.send("move", { at: this.place(event) });
      return;
    }
    const before = this.gesture().spread;
    this.pointers.set(event.pointerId, this.place(event));
    const { at, spread } = this.gesture();
    if (this.undecided) {
      const [across, down] = at.map((edge, axis) => Math.abs(edge - this.undecided[axis]));
      if (across < Math.max(down, FINGER_RADIUS)) return;
      this.decide();
    }
    this.send("move", { at });
    if (before && spread) {
      this.send("pinch", { at, notches: Math.log(spread / before) / Math.log(ZOOM_PER_NOTCH) });
    }
  }

  release(event) {
    if (event.type === "pointercancel") this.undecided = null;
    this.decide();
    this.pointers.clear();
    this.send("release");
  }

  wheel(event) {
    event.preventDefault();
    // Firefox counts in lines only for a page that asks for the mode first. A touchpad's pinch comes with Ctrl.
    const perNotch = WHEEL_UNITS_PER_NOTCH[event.deltaMode];
    this.send(event.ctrlKey ? "pinch" : "wheel", { at: this.place(event), notches: -event.deltaY / perNotch });
  }

  setPicture(bitmap, { pixels, size, corner, background, layout }) {
    this.followWindow(INTERLACED.includes(layout));
    if (this.picture.width !== pixels[0]) this.picture.width = pixels[0];
    if (this.picture.height !== pixels[1]) this.picture.height = pixels[1];
    // A desynchronized canvas does not wait for the page's next frame.
    const context = this.picture.getContext("2d", { alpha: false, desynchronized: true });
    context.fillStyle = cssColour(background);
    context.fillRect(0, 0, ...pixels);
    context.drawImage(bitmap, ...corner);
    bitmap.close();
    // Another page may have chosen the size.
    this.picture.style.objectFit = String(size) === String(this.size) ? "fill" : "contain";
    const hasChanged = String(size) !== String(this.pictureSize);
    this.pictureSize = size;
    if (hasChanged) this.paint();
  }

  setMarks(groups) {
    this.groups = groups;
    this.paint();
  }

  paint() {
    this.overlay.hidden = !this.groups.length;
    if (!this.size || this.overlay.hidden) return;
    [this.overlay.width, this.overlay.height] = this.pixels;
    const context = this.overlay.getContext("2d");
    const size = this.pictureSize ?? this.size;
    const scale = Math.min(this.pixels[0] / size[0], this.pixels[1] / size[1]);
    context.translate(...size.map((edge, axis) => (this.pixels[axis] - scale * edge) / 2));
    context.scale(scale, scale);
    for (const group of this.groups) {
      context.save();
      context.beginPath();
      context.rect(...group.box);
      context.clip();
      context.translate(group.box[0], group.box[1]);
      context.scale(...group.scale);
      group.marks.forEach((mark) => paintMark(context, mark));
      context.restore();
    }
  }
}
