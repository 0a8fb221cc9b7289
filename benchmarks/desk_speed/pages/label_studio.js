// Label Studio's labelling stream, for rater.js.

const desk = {
  // It copies this element onto a canvas, no earlier than it makes the element visible.
  picture: () => document.querySelector('.lsf-image img[alt="image"]'),

  button: () => document.querySelector('[data-testid="bottombar-submit-button"]'),

  takesInput() {
    return this.button()?.disabled === false;
  },

  fill(tenths) {
    // React takes an assignment to `field.value` for its own, and would report no change.
    const setValue = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set;
    document.querySelectorAll(".lsf-number input").forEach((field, place) => {
      setValue.call(field, tenths[place] / 10);
      field.dispatchEvent(new Event("input", { bubbles: true }));
    });
  },

  submit() {
    this.button().click();
  },

  /** Asks for the next task. Returns what saves strengths for it. */
  async request() {
    const project = location.pathname.match(/\d+/)[0];
    const task = await (await fetch(`/api/projects/${project}/next/`)).json();
    const names = [...document.querySelectorAll(".lsf-number input")].map((field) => field.name);
    return (tenths) => {
      const result = names.map((name, at) => ({
        from_name: name,
        to_name: "image",
        type: "number",
        value: { number: tenths[at] / 10 },
      }));
      return postJson(`/api/tasks/${task.id}/annotations/`, { result, lead_time: 1 });
    };
  },

  savePath: /^\/api\/tasks\/\d+\/annotations\/?$/,
  ratingsIn: () => 1,
};
