// One of the timeline's two lanes, the recorded or the predicted: its tracks, and its mouse and keys.

/** @typedef {{label: string, kind: number, first: boolean, stripe: boolean, places: Place[]}} Track */

const HOVER_PIXELS = 3, DRAG_PIXELS = 4;

/** @type {View} */
const EMPTY_VIEW = {rows: [], places: new Map(), firstPause: 1, steps: [], judged: {start: 0, end: 1},
  start: 0, end: 1};

const countTracks = (/** @type {Row[]} */ rows) => rows.reduce((sum, row) => sum + row.tracks.length, 0);

/**
 * Where room is short, rows that did nothing in the judged part go last, and are reached by scrolling.
 * If the others still do not fit, those of the given bars come first, and NVTX ranges after the rest.
 * @param {View} view
 * @param {number[]} bars
 */
function chooseRows(view, bars) {
  const needed = new Set(bars.flatMap(bar => view.places.get(bar) || []).map(place => place.row));
  const isRoomy = countTracks(view.rows) * TALLEST_TRACK <= LANE_ROOM;
  const isWanted = (/** @type {Row} */ {row, tracks}) => isRoomy || needed.has(row) ||
    tracks[0].some(place => place.bar < view.firstPause && overlaps(place, view.judged));
  const rows = view.rows.filter(isWanted);
  const wanted = countTracks(rows);
  const rank = (/** @type {Row} */ {row, kind}) => needed.has(row) ? 0 : kind === ROW_RANGES ? 2 : 1;
  if (wanted * LOWEST_TRACK > LANE_ROOM) rows.sort((a, b) => rank(a) - rank(b));
  return {rows: [...rows, ...view.rows.filter(row => !isWanted(row))], wanted};
}

class Lane {
  /**
   * @param {Timeline} timeline
   * @param {string} id of its canvas
   * @param {boolean} isPrediction
   */
  constructor(timeline, id, isPrediction) {
    this.timeline = timeline;
    this.isPrediction = isPrediction;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId(id));
    this.scroller = /** @type {HTMLElement} */ (this.canvas.closest('.lane'));
    this.painter = new Painter(this);
    this.view = EMPTY_VIEW;
    /** @type {Track[]} */
    this.tracks = [];
    /** the height of what stands above the tracks */
    this.top = isPrediction ? BAND : AXIS + BAND;
    this.height = 0;
    /** its own time less the timeline's */
    this.shift = 0;
    /** @type {?{x: number, y: number, isDrag: boolean}} */
    this.press = null;
    this.listen();
  }

  get sight() {
    return {start: this.timeline.from + this.shift, end: this.timeline.to + this.shift};
  }

  /** @param {number} time */
  x(time) {
    return this.timeline.x(time - this.shift);
  }

  /** @param {number} x */
  timeAt(x) {
    return this.timeline.timeAt(x) + this.shift;
  }

  /** @param {number} track */
  y(track) {
    return this.top + track * this.timeline.trackHeight - this.scroller.scrollTop;
  }

  /**
   * @param {View} view
   * @param {number[]} bars that must be seen
   */
  arrange(view, bars) {
    const {trackHeight} = this.timeline;
    const places = bars.flatMap(bar => view.places.get(bar) || []);
    const {rows, wanted} = chooseRows(view, bars);
    this.view = view;
    this.tracks = rows.flatMap(({label, kind, tracks}, position) =>
      tracks.map((own, index) => ({label, kind, first: !index, stripe: position % 2 === 1, places: own})));
    this.tracks.forEach((track, index) => track.places.forEach(place => place.track = index));
    const shown = Math.max(Math.min(wanted, Math.floor(LANE_ROOM / trackHeight)),
      ...places.map(place => place.track + 1));
    const heightOf = (/** @type {number} */ tracks) => this.top + tracks * trackHeight + 2;
    this.height = heightOf(shown);
    this.scroller.style.height = this.canvas.style.height = `${this.height}px`;
    /** @type {HTMLElement} */ (this.canvas.parentElement).style.height = `${heightOf(this.tracks.length)}px`;
    this.scroller.scrollTop = 0;
  }

  /** @param {number} track */
  scrollTo(track) {
    const top = this.y(track);
    this.scroller.scrollTop += Math.min(0, top - this.top) +
      Math.max(0, top + this.timeline.trackHeight - this.height);
  }

  /**
   * @param {number} track
   * @param {number} time
   * @param {number} reach
   */
  nearest(track, time, reach) {
    let found;
    for (const place of this.tracks[track] ? this.tracks[track].places : []) {
      const distance = Math.max(0, place.start - time, time - place.end);
      if (distance < reach || (distance === reach && place.bar)) [found, reach] = [place, distance];
    }
    return found;
  }

  /** @param {MouseEvent} event */
  placeUnder({offsetX: x, offsetY: y}) {
    const track = x > GUTTER && y > this.top ? Math.floor((y - this.y(0)) / this.timeline.trackHeight) : -1;
    const time = this.timeAt(x);
    return this.nearest(track, time, this.timeAt(x + HOVER_PIXELS) - time);
  }

  /**
   * @param {number} along bars in the track
   * @param {number} across tracks
   */
  move(along, across) {
    const {timeline, sight} = this;
    const at = timeline.inspected && timeline.inspected.lane === this ? timeline.inspected.place : null;
    if (!at) {
      const seen = timeline.marking.links.flatMap(bar => this.view.places.get(bar) || [])
        .find(place => overlaps(place, sight));
      timeline.goTo(this, seen || this.nearest(0, (sight.start + sight.end) / 2, Infinity));
    } else if (across) {
      timeline.goTo(this, this.nearest(at.track + across, Math.max(at.start, sight.start), Infinity));
    } else {
      const {places} = this.tracks[at.track];
      timeline.goTo(this, places[places.indexOf(at) + along]);
    }
  }

  /** @param {PointerEvent} event */
  onMove(event) {
    const {press, timeline} = this;
    if (!press) {
      timeline.inspect(this, this.placeUnder(event), event.offsetX);
    } else if (press.isDrag || Math.hypot(event.clientX - press.x, event.clientY - press.y) > DRAG_PIXELS) {
      this.press = {x: event.clientX, y: event.clientY, isDrag: true};
      timeline.inspect(this, undefined);
      timeline.pan(press.x - event.clientX);
      this.scroller.scrollTop += press.y - event.clientY;
    }
  }

  /** @param {MouseEvent} event */
  onDoubleClick(event) {
    const {timeline} = this;
    const place = this.placeUnder(event);
    const isSmall = place && 3 * lengthOf(place) < lengthOf(this.sight) / ZOOM_STEP;
    if (place && isSmall && !this.isPrediction) timeline.frame(place, 1);
    else timeline.zoom(ZOOM_STEP ** 2, timeline.timeAt(Math.max(GUTTER, event.offsetX)));
  }

  /** @param {WheelEvent} event */
  onWheel(event) {
    const {timeline} = this;
    if (event.ctrlKey || event.metaKey) {
      const turn = Math.max(-50, Math.min(50, event.deltaY));
      timeline.zoom(Math.exp(-turn / 120), timeline.timeAt(event.offsetX));
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      timeline.pan(event.deltaX || event.deltaY);
    } else {
      return;
    }
    event.preventDefault();
  }

  listen() {
    const {canvas, timeline} = this;
    const keys = {
      arrowleft: () => this.move(-1, 0), arrowright: () => this.move(1, 0),
      arrowup: () => this.move(0, -1), arrowdown: () => this.move(0, 1),
    };
    canvas.addEventListener('keydown', event => runKey(keys, event));
    canvas.addEventListener('pointerdown', event => {
      if (event.button) return;
      this.onMove(event);
      this.press = {x: event.clientX, y: event.clientY, isDrag: false};
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener('pointermove', event => this.onMove(event));
    for (const type of ['pointerup', 'pointercancel']) {
      canvas.addEventListener(type, () => {
        this.press = null;
        timeline.align();
      });
    }
    for (const type of ['mouseleave', 'blur']) {
      canvas.addEventListener(type, () => {
        if (timeline.inspected && timeline.inspected.lane === this) timeline.inspect(this, undefined);
      });
    }
    canvas.addEventListener('dblclick', event => this.onDoubleClick(event));
    canvas.addEventListener('wheel', event => this.onWheel(event), {passive: false});
    this.scroller.addEventListener('scroll', () => timeline.moved());
    new ResizeObserver(() => timeline.measure()).observe(this.scroller);
  }
}
