// Shows an image as large as it fits, and keeps the coming ones decoded and ready.

import { el } from "./dom.js";

const RETRY_MS = 2000;

export class Viewer {
  #loads = new Map(); // by URL
  #wanted = null;

  constructor(signal) {
    this.signal = signal;
    this.element = el("div.viewer");
  }

  /** Load these images, and forget all others. */
  prefetch(images) {
    const urls = new Set([...images.map((image) => image.url), this.#wanted?.url]);
    for (const url of this.#loads.keys()) if (!urls.has(url)) this.#loads.delete(url);
    for (const image of images) this.#load(image.url);
  }

  /** Calls `onShown` once the image is on the screen, unless another has taken its place. */
  async show(image, onShown = () => {}) {
    this.#wanted = image;
    this.element.replaceChildren(el("p.loading", "Loading the image…"));
    const picture = await this.#load(image.url);
    if (this.#wanted !== image || this.signal.aborted) return;
    if (picture) {
      this.element.replaceChildren(picture);
      onShown();
    } else {
      this.element.replaceChildren(el("p.loading", "The image has not loaded. Trying again…"));
      setTimeout(() => this.#wanted === image && this.show(image, onShown), RETRY_MS);
    }
  }

  #load(url) {
    if (!this.#loads.has(url)) {
      const picture = el("img", { src: url, alt: "The image to rate", draggable: "false" });
      const failed = () => void this.#loads.delete(url);
      this.#loads.set(url, picture.decode().then(() => picture, failed));
    }
    return this.#loads.get(url);
  }
}
