// Rows of bars on one axis of time, which may come from several processes: the ranks of a job, or
// two runs. It has the timeline's keys and gestures.

/**
 * @typedef {object} ChartBar
 * @property {number} start
 * @property {number} end
 * @property {string} color
 * @property {string} name
 * @property {() => HTMLElement[]} explain
 * @property {number} [busy] the share of its height that is filled
 * @property {number} [awaits] the row whose arrival ended it
 * @property {boolean} [awaitsHost] that arrival is in the row's first track
 *
 * @typedef {{label: HTMLElement[], tracks: ChartBar[][]}} ChartRow
 * @typedef {{time: number, color: string}} ChartMark
 */

const CHART_TRACK = 15, CHART_GAP = 3;
// Bars that are hidden behind others at this many columns are not drawn.
const CHART_COLUMNS = 600;
const NAMED_SHARE = 0.04, TICKS_IN_VIEW = 8;

class Chart {
  /**
   * @param {string} description
   * @param {() => void} onChange is called when the user has moved the view
   */
  constructor(description, onChange) {
    this.onChange = onChange;
    this.labels = element('div', 'labels');
    this.plot = element('div', 'plot');
    this.plot.tabIndex = 0;
    this.plot.setAttribute('role', 'application');
    this.plot.setAttribute('aria-label', description);
    this.element = element('div', 'chart', this.labels, this.plot);
    /** @type {{bars: ChartBar[], row: number, top: number}[]} */
    this.tracks = [];
    /** @type {ChartMark[]} */
    this.marks = [];
    this.home = this.sight = this.extent = {start: 0, end: 1};
    /** @type {?{track: number, bar: ChartBar}} */
    this.inspected = null;
    this.outline = element('i', 'outline');
    this.pressedAt = NaN;
    this.listen();
  }

  /**
   * @param {ChartRow[]} rows
   * @param {ChartMark[]} marks
   * @param {Span} home what is shown at first
   * @param {Span} extent what can be shown
   */
  present(rows, marks, home, extent) {
    this.inspect(0, undefined);
    Object.assign(this, {marks, home, extent, sight: home, tracks: []});
    let top = AXIS;
    const stripes = rows.map(({label, tracks}, row) => {
      const height = Math.max(label.length, tracks.length) * CHART_TRACK + 2 * CHART_GAP;
      tracks.forEach((bars, i) => this.tracks.push({bars, row, top: top + CHART_GAP + i * CHART_TRACK}));
      top += height;
      const made = element('div', '', ...label);
      made.style.height = `${height}px`;
      return made;
    });
    this.labels.replaceChildren(...stripes);
    this.draw();
  }

  /** @param {number} time */
  share(time) {
    return (time - this.sight.start) / lengthOf(this.sight);
  }

  /**
   * @param {HTMLElement} made
   * @param {Span} span
   * @param {number} top
   */
  place(made, {start, end}, top) {
    const [left, right] = [start, end].map(time => 100 * Math.max(0, Math.min(1, this.share(time))));
    Object.assign(made.style, {left: `${left}%`, width: `${right - left}%`, top: `${top}px`});
    return made;
  }

  draw() {
    const least = Math.max(1, lengthOf(this.sight) / TICKS_IN_VIEW);
    const step = roundStep(least);
    const parts = [];
    for (let time = Math.ceil(this.sight.start / step) * step; time < this.sight.end; time += step) {
      parts.push(this.place(element('i', 'tick', instant(time, step)), {start: time, end: time}, 4));
    }
    for (const {time, color} of this.marks.filter(mark => this.share(mark.time) >= 0 && this.share(mark.time) <= 1)) {
      const line = this.place(element('i', 'mark'), {start: time, end: time}, AXIS);
      line.style.color = `var(--${color})`;
      parts.push(line);
    }
    const links = this.tracks.flatMap(({bars, top}) => bars.flatMap(bar => this.linkOf(bar, top)));
    this.plot.replaceChildren(...parts, ...this.tracks.flatMap(({bars, top}) => this.drawTrack(bars, top)), ...links);
    if (this.inspected) this.inspect(this.inspected.track, this.inspected.bar);
  }

  /**
   * @param {ChartBar[]} bars
   * @param {number} top
   */
  drawTrack(bars, top) {
    const drawn = [];
    /** @type {Record<string, number>} by color */
    const covered = {};
    for (const bar of bars) {
      const column = Math.floor(this.share(bar.end) * CHART_COLUMNS);
      if (bar.end < this.sight.start || bar.start > this.sight.end || column === covered[bar.color]) continue;
      covered[bar.color] = column;
      const isWide = Math.min(1, this.share(bar.end)) - Math.max(0, this.share(bar.start)) > NAMED_SHARE;
      const name = isWide && !(Number(bar.busy) < 0.5) ? bar.name : '';
      const made = this.place(element('i', `bar ${bar.color}`, name), bar, top);
      made.style.setProperty('--color', `var(--${bar.color})`);
      if (bar.busy !== undefined) made.style.setProperty('--busy', `${Math.max(15, 100 * bar.busy)}%`);
      drawn.push(made);
    }
    return drawn;
  }

  /**
   * The track and the bar that begins, in the awaited row, when this one ends.
   * @param {ChartBar} bar
   */
  arrivalFor({awaits, awaitsHost, end}) {
    const host = this.tracks.findIndex(({row}) => row === awaits);
    const found = this.tracks.flatMap(({bars, row}, track) =>
      row === awaits && (awaitsHost ? track === host : track > host + 1) ? bars.map(bar => ({track, bar})) : []);
    const distance = (/** @type {{bar: ChartBar}} */ {bar}) => Math.abs(bar.start - end);
    return found.length ? found.reduce((a, b) => distance(b) <= distance(a) ? b : a) : null;
  }

  /**
   * @param {ChartBar} bar
   * @param {number} top
   */
  linkOf(bar, top) {
    const isSeen = this.share(bar.end) >= 0 && this.share(bar.end) <= 1 &&
      lengthOf(bar) > lengthOf(this.sight) * NAMED_SHARE / 2;
    const arrival = bar.awaits !== undefined && isSeen && this.arrivalFor(bar);
    if (!arrival) return [];
    const from = this.tracks[arrival.track].top;
    const link = element('i', `arrow ${from < top ? 'down' : 'up'}`);
    link.style.height = `${Math.abs(from - top)}px`;
    return [this.place(link, {start: bar.end, end: bar.end}, Math.min(from, top) + CHART_TRACK / 2)];
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  show(start, end) {
    const length = Math.max(NARROWEST_VIEW, Math.min(end - start, lengthOf(this.extent)));
    const from = Math.round(
      Math.max(this.extent.start, Math.min((start + end - length) / 2, this.extent.end - length)));
    this.sight = {start: from, end: from + Math.round(length)};
    this.draw();
    this.onChange();
  }

  /**
   * @param {number} factor
   * @param {number} [around]
   */
  zoom(factor, around) {
    const {sight: {start, end}, inspected} = this;
    const fixed = around !== undefined ? around
      : inspected && overlaps(inspected.bar, this.sight) ? Math.min(end, inspected.bar.end) : (start + end) / 2;
    this.show(fixed - (fixed - start) / factor, fixed + (end - fixed) / factor);
  }

  /** @param {number} pixels */
  pan(pixels) {
    const shift = pixels / this.plot.clientWidth * lengthOf(this.sight);
    this.show(this.sight.start + shift, this.sight.end + shift);
  }

  /**
   * @param {number} track
   * @param {ChartBar | undefined} bar
   */
  inspect(track, bar) {
    const tip = byId('tip');
    if (this.inspected) tip.replaceChildren();
    this.outline.remove();
    this.inspected = bar ? {track, bar} : null;
    if (!bar || !overlaps(bar, this.sight)) return;
    this.plot.append(this.place(this.outline, bar, this.tracks[track].top));
    tip.replaceChildren(...bar.explain());
    const box = this.outline.getBoundingClientRect();
    const fits = box.bottom + 6 + tip.offsetHeight < window.innerHeight;
    tip.style.left = `${Math.max(0, Math.min(box.left + 12, window.innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${fits ? box.bottom + 6 : box.top - 6 - tip.offsetHeight}px`;
  }

  /**
   * @param {number} track
   * @param {number} time
   * @param {number} reach
   */
  nearest(track, time, reach) {
    let found;
    for (const bar of this.tracks[track] ? this.tracks[track].bars : []) {
      const distance = Math.max(0, bar.start - time, time - bar.end);
      if (distance <= reach) [found, reach] = [bar, distance];
    }
    return found;
  }

  /**
   * @param {number} track
   * @param {ChartBar | undefined} bar
   */
  goTo(track, bar) {
    if (!bar) return;
    const half = lengthOf(this.sight) / 2;
    if (!overlaps(bar, this.sight)) this.show(bar.start - half, bar.start + half);
    this.inspect(track, bar);
    this.outline.scrollIntoView({block: 'nearest'});
    this.inspect(track, bar);
  }

  /**
   * The first key goes to the longest wait for another row, if there is one.
   * @param {number} along bars in the track
   * @param {number} across tracks
   */
  move(along, across) {
    const {inspected, tracks, sight} = this;
    if (!inspected) {
      const seen = tracks.flatMap(({bars}, track) =>
        bars.filter(bar => overlaps(bar, sight)).map(bar => ({track, bar})));
      const [first] = seen.filter(({bar}) => bar.awaits !== undefined)
        .sort((a, b) => lengthOf(b.bar) - lengthOf(a.bar)).concat(seen);
      if (first) this.goTo(first.track, first.bar);
    } else if (across) {
      let track = inspected.track + across;
      while (tracks[track] && !tracks[track].bars.length) track += across;
      const middle = (Math.max(inspected.bar.start, sight.start) + Math.min(inspected.bar.end, sight.end)) / 2;
      this.goTo(track, this.nearest(track, middle, Infinity));
    } else {
      const {bars} = tracks[inspected.track];
      this.goTo(inspected.track, bars[bars.indexOf(inspected.bar) + along]);
    }
  }

  followLink() {
    if (!this.inspected) this.move(0, 0);
    const arrival = this.inspected && this.arrivalFor(this.inspected.bar);
    if (arrival) this.goTo(arrival.track, arrival.bar);
  }

  /** @param {MouseEvent} event */
  timeUnder({clientX}) {
    const box = this.plot.getBoundingClientRect();
    return this.sight.start + (clientX - box.left) / box.width * lengthOf(this.sight);
  }

  /** @param {PointerEvent} event */
  onMove(event) {
    if (Math.abs(event.clientX - this.pressedAt) > DRAG_PIXELS) {
      this.inspect(0, undefined);
      this.pan(this.pressedAt - event.clientX);
      this.pressedAt = event.clientX;
    } else {
      const y = event.clientY - this.plot.getBoundingClientRect().top;
      const track = this.tracks.findIndex(({top}) => y >= top && y < top + CHART_TRACK);
      const reach = HOVER_PIXELS / this.plot.clientWidth * lengthOf(this.sight);
      this.inspect(track, this.nearest(track, this.timeUnder(event), reach));
    }
  }

  /** For the section around it, so that they work from its buttons too. */
  get keys() {
    const [closer, farther] = [() => this.zoom(ZOOM_STEP), () => this.zoom(1 / ZOOM_STEP)];
    return {'w': closer, '+': closer, '=': closer, 's': farther, '-': farther, 'a': () => this.pan(-120),
      'd': () => this.pan(120), '0': () => this.show(this.extent.start, this.extent.end), 'c': () => this.followLink()};
  }

  zoomButtons() {
    return [['−', 'Zoom out', 's'], ['+', 'Zoom in', 'w']].map(([sign, label, key]) => {
      const made = button('', this.keys[/** @type {'s' | 'w'} */ (key)], sign);
      made.setAttribute('aria-label', label);
      return made;
    });
  }

  listen() {
    const {plot} = this;
    const leave = () => this.inspect(0, undefined);
    const keys = {arrowleft: () => this.move(-1, 0), arrowright: () => this.move(1, 0),
      arrowup: () => this.move(0, -1), arrowdown: () => this.move(0, 1), escape: leave};
    plot.addEventListener('keydown', event => runKey(keys, event));
    plot.addEventListener('pointerdown', event => {
      if (event.button) return;
      this.pressedAt = event.clientX;
      plot.setPointerCapture(event.pointerId);
    });
    plot.addEventListener('pointermove', event => this.onMove(event));
    for (const type of ['pointerup', 'pointercancel']) plot.addEventListener(type, () => this.pressedAt = NaN);
    for (const type of ['mouseleave', 'blur']) plot.addEventListener(type, leave);
    plot.addEventListener('dblclick', event => this.zoom(ZOOM_STEP ** 2, this.timeUnder(event)));
    plot.addEventListener('wheel', event => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(-Math.max(-50, Math.min(50, event.deltaY)) / 120), this.timeUnder(event));
    }, {passive: false});
    window.addEventListener('scroll', () => this.inspected && this.inspect(this.inspected.track, this.inspected.bar));
  }
}

/**
 * @param {ChartRow[]} rows
 * @param {Record<string, string>} names by color
 */
function chartLegend(rows, names) {
  const used = new Set(rows.flatMap(row => row.tracks.flat()).map(bar => bar.color));
  return Object.entries(names).filter(([color]) => used.has(color))
    .map(([color, name]) => element('span', '', swatch(color), name));
}
