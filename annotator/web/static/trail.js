// A rater's latest ratings, for going back to change one. It lasts as long as the tab.

const LENGTH = 50;

export class Trail {
  stepsBack = 0;
  #draft = null; // the { image, strengths } that going back interrupted
  #ratings; // { image, strengths }, oldest first

  constructor(project, sender) {
    this.name = `fivefold:${project}:${sender}:trail`;
    this.#ratings = JSON.parse(sessionStorage.getItem(this.name)) ?? [];
  }

  get canGoBack() {
    return this.stepsBack < this.#ratings.length;
  }

  /** The earlier rating that is being looked at, if any. */
  get revisited() {
    return this.stepsBack ? this.#ratings.at(-this.stepsBack) : null;
  }

  /** Drop an image whose answer the server has refused, as what we remember of it is false. */
  forget(imageId) {
    const kept = ({ image }) => image.id !== imageId;
    this.stepsBack = this.stepsBack && this.#ratings.slice(-this.stepsBack).filter(kept).length;
    this.#ratings = this.#ratings.filter(kept);
    sessionStorage.setItem(this.name, JSON.stringify(this.#ratings));
  }

  /** Returns what to show. `draft` is what is on the desk now. */
  back(draft) {
    if (!this.stepsBack) this.#draft = draft;
    this.stepsBack += 1;
    return this.revisited;
  }

  /** Note a saved rating, or with none a skip. Returns what to show, unless that is a new image. */
  forward(rating) {
    if (!this.stepsBack) {
      if (rating) this.#ratings = [...this.#ratings, rating].slice(-LENGTH);
    } else {
      this.#ratings[this.#ratings.length - this.stepsBack] = rating;
      this.stepsBack -= 1;
    }
    sessionStorage.setItem(this.name, JSON.stringify(this.#ratings));
    const next = this.revisited ?? this.#draft;
    if (!this.stepsBack) this.#draft = null;
    return next;
  }
}
