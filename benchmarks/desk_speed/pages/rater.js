// A scripted rater and their stopwatch, the same for both tools. `desk` knows the tool.

const PATIENCE_MS = 60_000;

const sleepUntil = (time) => new Promise((wake) => setTimeout(wake, time - performance.now()));
const isSave = (url) => desk.savePath.test(new URL(url, location.href).pathname);

async function postJson(path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${path} answered ${response.status}.`);
  return response.json();
}

/** Called in an animation frame: the time once it is painted, ahead of the page's own queued work. */
const afterPaint = () => scheduler.postTask(() => performance.now(), { priority: "user-blocking" });

/** Resolves inside the first animation frame in which `condition()` holds. */
async function frameWhen(condition, awaited) {
  const deadline = performance.now() + PATIENCE_MS;
  do {
    if (performance.now() > deadline) {
      throw new Error(`Gave up waiting for ${awaited}. The page says:\n${document.body.innerText}`);
    }
    await new Promise(requestAnimationFrame);
  } while (!condition());
}

/** The requests that carry ratings, by the browser's own resource timing. */
class Saves {
  #carried = []; // ratings per request: both tools send one request at a time, so the order holds
  #timings = [];

  constructor() {
    const { fetch } = window;
    window.fetch = (url, options) => {
      if (isSave(url.url ?? url)) this.#carried.push(options?.body ? desk.ratingsIn(options.body) : 0);
      return fetch(url, options);
    };
    const note = (list) => this.#timings.push(...list.getEntries().filter(({ name }) => isSave(name)));
    new PerformanceObserver(note).observe({ type: "resource" });
  }

  get all() {
    const saves = this.#timings.map(({ startTime, responseEnd, responseStatus }, place) => ({
      start: startTime,
      end: responseEnd,
      ok: responseStatus >= 200 && responseStatus < 300,
      ratings: this.#carried[place],
    }));
    return saves.filter(({ ratings }) => ratings);
  }

  /** For each acknowledged rating in turn, the request that carried it. */
  get byRating() {
    return this.all.flatMap((save) => Array(save.ok ? save.ratings : 0).fill(save));
  }
}

class Rater {
  #saves = new Saves();
  #turns = []; // { submitted, painted } for each rating
  #source = null; // of the image on the desk
  #painted = null; // a promise of the time at which the awaited image was painted

  async sitDown() {
    await (this.#painted = this.#nextImage());
  }

  /** Fill in the strengths and look for `pauseMs`. The submit key is then the driver's to press. */
  async prepare({ tenths, pauseMs }) {
    const painted = await this.#fill(tenths);
    await sleepUntil(painted + pauseMs);
    const onKey = (event) => {
      if (event.key !== "Enter") return;
      removeEventListener("keydown", onKey, { capture: true });
      this.#noteSubmit(event.timeStamp);
    };
    addEventListener("keydown", onKey, { capture: true });
  }

  /** Rate unaided, each image no earlier than its time `at`, in milliseconds since 1970. */
  start(plan) {
    this.working = (async () => {
      for (const { tenths, at } of plan) {
        await this.#fill(tenths);
        await sleepUntil(at - performance.timeOrigin);
        this.#noteSubmit(performance.now());
        desk.submit();
      }
    })();
  }

  /** As `start`, but by the tool's requests alone: no image is loaded and nothing is drawn. */
  startByRequests(plan) {
    this.working = (async () => {
      for (const { tenths, at } of plan) {
        await sleepUntil(at - performance.timeOrigin);
        const save = await desk.request();
        const submitted = performance.now();
        this.#turns.push({ submitted, painted: submitted });
        await save(tenths);
      }
    })();
  }

  /** The times of every rating so far, in milliseconds since 1970, once all are acknowledged. */
  async finish() {
    await this.working;
    await this.#painted;
    await frameWhen(() => this.#saves.byRating.length >= this.#turns.length, "the last save");
    const saves = this.#saves.byRating;
    return this.#turns.map(({ submitted, painted }, place) => ({
      submitted: performance.timeOrigin + submitted,
      painted: performance.timeOrigin + painted,
      sent: performance.timeOrigin + saves[place].start,
      acknowledged: performance.timeOrigin + saves[place].end,
    }));
  }

  /** Returns when the image was painted. */
  async #fill(tenths) {
    const painted = await this.#painted;
    if (!desk.takesInput()) await frameWhen(() => desk.takesInput(), "the controls");
    desk.fill(tenths);
    return painted;
  }

  #noteSubmit(submitted) {
    const turn = { submitted };
    this.#turns.push(turn);
    this.#painted = this.#nextImage().then((time) => (turn.painted = time));
  }

  async #nextImage() {
    const isNew = (picture) =>
      picture?.complete &&
      picture.naturalWidth > 0 &&
      picture.src !== this.#source &&
      picture.checkVisibility({ visibilityProperty: true });
    await frameWhen(() => isNew(desk.picture()), "the next image");
    this.#source = desk.picture().src;
    return afterPaint();
  }
}

window.rater = new Rater();
