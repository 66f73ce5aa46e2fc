// The part of the run that is in view, on one scale for both lanes. `from` and `to` are always
// recorded times, so showing or hiding the prediction cannot move them.

const NARROWEST_VIEW = 200, ZOOM_STEP = 1.6;
// Two lanes of this height fit on a laptop's screen. Tracks shrink to fit one, down to a line of text.
const LANE_ROOM = 210, TALLEST_TRACK = 24, LOWEST_TRACK = 15;

class Timeline {
  /** @param {() => void} onChange is called when the view has changed */
  constructor(onChange) {
    this.onChange = onChange;
    /** @type {?Scene} */
    this.scene = null;
    this.marking = new Marking([], NO_MARKS, 'blame');
    /** @type {?View} */
    this.prediction = null;
    this.wantsPrediction = true;
    /** @type {?Stretch} */
    this.stretch = null;
    /** @type {?{lane: Lane, place: Place, pointerX?: number}} */
    this.inspected = null;
    this.hasGaps = false;
    this.from = 0;
    this.to = 1;
    this.width = 0;
    this.trackHeight = TALLEST_TRACK;
    this.drawPending = false;
    this.recorded = new Lane(this, 'canvas', false);
    this.predicted = new Lane(this, 'predicted', true);
    window.addEventListener('scroll', () => this.moved());
  }

  get showsPrediction() {
    return this.wantsPrediction && Boolean(this.prediction);
  }

  get lanes() {
    return this.showsPrediction ? [this.recorded, this.predicted] : [this.recorded];
  }

  /** @param {number} time */
  x(time) {
    return GUTTER + (time - this.from) / (this.to - this.from) * (this.width - GUTTER);
  }

  /** @param {number} x */
  timeAt(x) {
    return this.from + (x - GUTTER) / (this.width - GUTTER) * (this.to - this.from);
  }

  /** A scroll bar beside one lane narrows both. */
  measure() {
    this.width = Math.min(...this.lanes.map(lane => lane.scroller.clientWidth));
    for (const lane of this.lanes) lane.canvas.style.width = `${this.width}px`;
    this.moved();
  }

  redraw() {
    if (this.drawPending) return;
    this.drawPending = true;
    requestAnimationFrame(() => {
      this.drawPending = false;
      for (const lane of this.lanes) if (this.scene && this.width) lane.painter.paint(this.scene);
    });
  }

  repaintInNewColors() {
    this.recorded.painter.colors = {};
    this.predicted.painter.colors = {};
    this.redraw();
  }

  /**
   * @param {?Scene} scene
   * @param {Marking} marking
   * @param {boolean} hasGaps
   */
  present(scene, marking, hasGaps) {
    this.scene = scene;
    this.marking = marking;
    this.hasGaps = hasGaps;
    this.inspect(this.recorded, undefined);
    const {after, worst, typical} = marking.marks;
    this.prediction = scene && after && unpackView(scene.packed, after);
    if (!scene) return;
    const chained = [...worst, ...typical].map(([, bar]) => bar);
    const tracks = Math.max(...[scene.recorded, this.prediction || EMPTY_VIEW].map(
      view => chooseRows(view, chained).wanted));
    this.trackHeight = Math.max(LOWEST_TRACK, Math.min(TALLEST_TRACK, Math.floor(LANE_ROOM / tracks)));
    this.recorded.arrange(scene.recorded, chained);
    this.predicted.arrange(this.prediction || EMPTY_VIEW, chained);
    this.showPrediction(this.wantsPrediction);
  }

  /** @param {boolean} wanted */
  showPrediction(wanted) {
    this.wantsPrediction = wanted;
    this.predicted.scroller.hidden = !this.showsPrediction;
    if (this.inspected && !this.lanes.includes(this.inspected.lane)) this.inspect(this.recorded, undefined);
    this.measure();
  }

  /** The lanes keep their alignment during a drag, so that neither jumps under the pointer. */
  align() {
    if (this.scene && !this.lanes.some(lane => lane.press && lane.press.isDrag)) {
      this.stretch = stretchInSight(this.scene, this.prediction, this.recorded.sight, this.hasGaps);
      const {stretch} = this;
      this.predicted.shift = stretch && stretch.after ? stretch.after.start - stretch.before.start : 0;
    }
    this.redraw();
    this.onChange();
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  show(from, to) {
    const {view} = this.recorded;
    const length = Math.max(NARROWEST_VIEW, Math.min(to - from, lengthOf(view) * 2.5));
    const middle = Math.max(view.start - length / 2, Math.min(view.end + length / 2, (from + to) / 2));
    this.from = Math.round(middle - length / 2);
    this.to = Math.round(middle + length / 2);
    this.align();
    this.moved();
  }

  /**
   * @param {Span} span
   * @param {number} margin on each side, as a share of the length
   */
  frame(span, margin) {
    this.show(span.start - lengthOf(span) * margin, span.end + lengthOf(span) * margin);
  }

  /**
   * @param {number} factor
   * @param {number} [around]
   */
  zoom(factor, around) {
    const start = this.inspected ? this.inspected.place.start - this.inspected.lane.shift : NaN;
    const fixed = around !== undefined ? around
      : start > this.from && start < this.to ? start : (this.from + this.to) / 2;
    this.show(fixed - (fixed - this.from) / factor, fixed + (this.to - fixed) / factor);
  }

  /** @param {number} pixels */
  pan(pixels) {
    const shift = this.timeAt(GUTTER + pixels) - this.from;
    this.show(this.from + shift, this.to + shift);
  }

  /** The bars have moved on the screen. A tip that the pointer brought goes, and another follows. */
  moved() {
    const {inspected} = this;
    if (inspected) this.inspect(inspected.lane, inspected.pointerX === undefined ? inspected.place : undefined);
    this.redraw();
  }

  /**
   * @param {Lane} lane
   * @param {Place | undefined} place
   * @param {number} [pointerX]
   */
  inspect(lane, place, pointerX) {
    const tip = byId('tip');
    const isNew = !this.inspected || this.inspected.place !== place || !tip.firstChild;
    this.inspected = place ? {lane, place, pointerX} : null;
    this.redraw();
    const box = lane.canvas.getBoundingClientRect();
    const y = place ? lane.y(place.track) + this.trackHeight : NaN;
    const isOnScreen = y > lane.top && y < lane.height + this.trackHeight && box.top + y > 0 &&
      box.top + y < window.innerHeight + this.trackHeight;
    if (!place || !this.scene || !isOnScreen || (pointerX === undefined && !overlaps(place, lane.sight))) {
      tip.replaceChildren();
      return;
    }
    if (isNew) tip.replaceChildren(...explain(this.scene, place, lane.isPrediction));
    const left = box.left + 12 + (pointerX === undefined ? Math.max(GUTTER, lane.x(place.start)) : pointerX);
    const below = box.top + y + 6;
    const fits = below + tip.offsetHeight < window.innerHeight;
    tip.style.left = `${Math.max(0, Math.min(left, window.innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${fits ? below : below - this.trackHeight - 12 - tip.offsetHeight}px`;
  }

  /**
   * @param {Lane} lane
   * @param {Place | undefined} place
   */
  goTo(lane, place) {
    if (!place) return;
    // The predicted lane has no place of its own, so it is reached through the recorded one.
    const {start} = this.recorded.view.places.get(place.bar) || {start: place.start - lane.shift};
    const half = (this.to - this.from) / 2;
    if (!overlaps(place, lane.sight)) this.show(start - half, start + half);
    lane.canvas.focus({preventScroll: true});
    lane.scroller.scrollIntoView({block: 'nearest'});
    lane.scrollTo(place.track);
    this.inspect(lane, place);
  }

  /** With nothing inspected, that is the finding's cause. */
  followCause() {
    if (!this.scene) return;
    const bar = this.inspected && this.scene.bars[this.inspected.place.bar];
    const cause = bar ? bar.cause || bar.call : this.marking.cause;
    this.goTo(this.recorded, this.recorded.view.places.get(cause));
  }
}
