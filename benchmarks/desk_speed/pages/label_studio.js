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

  savePath: /^\/api\/tasks\/\d+\/annotations\/?$/,
  ratingsIn: () => 1,
};
