// The time of each step, side by side above the timeline. A click or an arrow key goes to a step.

// A step that takes this much longer than the typical one stands out in color.
const OUTLIER_FACTOR = 1.25;
// With more steps, the bars have no room for gaps.
const FEW_STEPS = 150;
// Wider bars would look like a timeline.
const WIDEST_STEP_PIXELS = 20;

class Spread {
  /**
   * @param {(step: Step) => void} visit
   * @param {HTMLElement} row with a label and a strip in it
   */
  constructor(visit, row = byId('spread-row')) {
    this.visit = visit;
    this.row = row;
    this.label = row.children[0];
    this.strip = /** @type {HTMLElement} */ (row.children[1]);
    /** @type {Step[]} */
    this.steps = [];
    this.first = 1;
    this.count = 0;
    this.current = 0;
    this.summary = '';
    this.listen();
  }

  get slowest() {
    return this.steps.reduce((a, b) => lengthOf(b) > lengthOf(a) ? b : a);
  }

  /**
   * @param {?Scene} scene
   * @param {boolean} hasGaps
   */
  present(scene, hasGaps) {
    const {count, typical} = scene ? scene.packed.steps : {count: 0, typical: 0};
    this.presentSteps(scene ? scene.recorded.steps : [], 1, count, typical, hasGaps ? 'Loaded steps' : '');
  }

  /**
   * @param {Step[]} steps some or all of the `count` that are numbered from `first`
   * @param {number} first
   * @param {number} count
   * @param {number} typicalNumber
   * @param {string} title or empty, to give their numbers
   */
  presentSteps(steps, first, count, typicalNumber, title) {
    Object.assign(this, {steps, first, count});
    this.row.hidden = !steps.length;
    const typical = steps.find(step => step.number === typicalNumber);
    if (!typical) return;
    const longest = lengthOf(this.slowest);
    this.strip.className = count <= FEW_STEPS ? 'few' : '';
    this.strip.style.maxWidth = `${count * WIDEST_STEP_PIXELS}px`;
    this.strip.setAttribute('aria-valuemin', String(first));
    this.strip.setAttribute('aria-valuemax', String(first + count - 1));
    this.strip.replaceChildren(...this.steps.map(step => {
      const bar = element('i', lengthOf(step) > OUTLIER_FACTOR * lengthOf(typical) ? 'outlier' : '');
      Object.assign(bar.style, {left: `${100 * (step.number - first) / count}%`, width: `${100 / count}%`,
        height: `${100 * lengthOf(step) / longest}%`});
      return bar;
    }));
    const numbers = `Steps ${[first, first + count - 1].map(number => number.toLocaleString('en')).join(' to ')}`;
    this.summary = `${title || numbers}\nup to ${duration(longest)}`;
    this.describe(null);
  }

  /** @param {?Step} step */
  describe(step) {
    this.label.textContent =
      step ? `Step ${step.number.toLocaleString('en')}\n${duration(lengthOf(step))}` : this.summary;
  }

  /** @param {?Span} span whose steps are marked */
  mark(span) {
    const shown = this.steps.map(step => Boolean(span && contains(span, step)));
    const isPart = shown.includes(false);
    shown.forEach((isShown, i) => this.strip.children[i].classList.toggle('shown', isShown && isPart));
    if (!shown.includes(true)) return;
    this.current = shown.indexOf(true);
    const step = this.steps[this.current];
    this.strip.setAttribute('aria-valuenow', String(step.number));
    this.strip.setAttribute('aria-valuetext', `step ${step.number}, ${duration(lengthOf(step))}`);
  }

  /**
   * Among thin bars the slowest one near the pointer wins, so that an outlier is easy to hit.
   * @param {MouseEvent} event
   */
  stepUnder({offsetX}) {
    const width = this.strip.clientWidth / this.count;
    const distance = (/** @type {Step} */ step) => Math.abs((step.number - this.first + 0.5) * width - offsetX);
    const reach = Math.max(DRAG_PIXELS, Math.min(...this.steps.map(distance)));
    return this.steps.filter(step => distance(step) <= reach).reduce((a, b) => lengthOf(b) > lengthOf(a) ? b : a);
  }

  listen() {
    const {strip} = this;
    const go = (/** @type {number} */ index) => this.steps[index] && this.visit(this.steps[index]);
    const keys = {
      arrowleft: () => go(this.current - 1), arrowright: () => go(this.current + 1),
      home: () => go(0), end: () => go(this.steps.length - 1),
    };
    strip.addEventListener('keydown', event => runKey(keys, event));
    strip.addEventListener('click', event => this.visit(this.stepUnder(event)));
    strip.addEventListener('mousemove', event => this.describe(this.stepUnder(event)));
    strip.addEventListener('mouseleave', () => this.describe(null));
  }
}
