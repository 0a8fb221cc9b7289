// Zooming and panning a picture that fills its frame: wheel, drag, pinch, double tap and keys.

const PAN_KEYS = { arrowleft: [1, 0], arrowright: [-1, 0], arrowup: [0, 1], arrowdown: [0, -1] };
const PAN_STEP = 80;
const DOUBLE_TAP_MS = 350;

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

export class Zoom {
  #pointers = new Map(); // their last positions, by id
  #lastTap = -Infinity;
  #picture = null;
  // The picture's centre lies (x, y) from the frame's, at `scale` times the size that fits.
  #view = { scale: 1, x: 0, y: 0 };

  /** `onChange(scale)` follows every change. */
  constructor(frame, onChange) {
    Object.assign(this, { frame, onChange });
    const onWheel = (event) => {
      event.preventDefault();
      this.by(Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : 0.002)), this.#position(event));
    };
    frame.addEventListener("wheel", onWheel, { passive: false });
    frame.addEventListener("pointerdown", (event) => this.#down(event));
    frame.addEventListener("pointermove", (event) => this.#move(event));
    frame.addEventListener("lostpointercapture", (event) => this.#pointers.delete(event.pointerId));
  }

  /** Start on a new picture, whose original is `fullWidth` pixels wide. */
  reset(picture, fullWidth) {
    this.fullWidth = fullWidth;
    this.#view = { scale: 1, x: 0, y: 0 };
    this.replace(picture);
  }

  /** Carry the view over to another copy of the same picture. */
  replace(picture) {
    this.#picture = picture;
    this.#draw();
  }

  /** Between the whole picture and its original's pixels. */
  toggle(at) {
    if (!this.#picture) return;
    this.by(this.#view.scale > 1 ? 0 : Math.max(2, this.#oneToOne), at);
  }

  by(factor, at = { x: 0, y: 0 }) {
    if (!this.#picture) return;
    const { scale, x, y } = this.#view;
    const next = clamp(scale * factor, 1, Math.max(4, 2 * this.#oneToOne));
    const ratio = next / scale;
    this.#set(next, at.x + (x - at.x) * ratio, at.y + (y - at.y) * ratio);
  }

  /** Handle a key, and return whether it meant something here. */
  press(key) {
    const direction = key.startsWith("shift+") && PAN_KEYS[key.slice("shift+".length)];
    if (key === "v") this.toggle();
    else if (direction) this.#pan(direction[0] * PAN_STEP, direction[1] * PAN_STEP);
    else return false;
    return true;
  }

  get #fitted() {
    const { naturalWidth: width, naturalHeight: height } = this.#picture;
    const fit = Math.min(this.frame.clientWidth / width, this.frame.clientHeight / height);
    return { width: width * fit, height: height * fit };
  }

  get #oneToOne() {
    return this.fullWidth / this.#fitted.width;
  }

  #position({ clientX, clientY }) {
    const { left, top, width, height } = this.frame.getBoundingClientRect();
    return { x: clientX - left - width / 2, y: clientY - top - height / 2 };
  }

  #down(event) {
    if (event.target.closest("button") || event.button !== 0) return;
    this.frame.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, this.#position(event));
    const double = this.#pointers.size === 1 && event.timeStamp - this.#lastTap < DOUBLE_TAP_MS;
    this.#lastTap = double || this.#pointers.size > 1 ? -Infinity : event.timeStamp;
    if (double) this.toggle(this.#position(event));
  }

  #move(event) {
    const from = this.#pointers.get(event.pointerId);
    if (!from) return;
    const to = this.#position(event);
    this.#pointers.set(event.pointerId, to);
    if (Math.hypot(to.x - from.x, to.y - from.y) > 3) this.#lastTap = -Infinity;
    const other = [...this.#pointers.values()].find((position) => position !== to);
    if (!other) return this.#pan(to.x - from.x, to.y - from.y);
    const reach = ({ x, y }) => Math.max(1, Math.hypot(x - other.x, y - other.y));
    this.by(reach(to) / reach(from), other);
  }

  #pan(dx, dy) {
    if (this.#picture) this.#set(this.#view.scale, this.#view.x + dx, this.#view.y + dy);
  }

  #set(scale, x, y) {
    const { width, height } = this.#fitted;
    const spareX = Math.max(0, (width * scale - this.frame.clientWidth) / 2);
    const spareY = Math.max(0, (height * scale - this.frame.clientHeight) / 2);
    this.#view = { scale, x: clamp(x, -spareX, spareX), y: clamp(y, -spareY, spareY) };
    this.#draw();
  }

  #draw() {
    const { scale, x, y } = this.#view;
    const transform = scale > 1 ? `translate(${x}px, ${y}px) scale(${scale})` : "";
    if (this.#picture) this.#picture.style.transform = transform;
    this.onChange(scale);
  }
}
