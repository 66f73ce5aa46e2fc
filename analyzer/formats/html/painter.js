// Draws a lane. It visits only the tracks in sight, and fills no pixel twice with one color.

const GUTTER = 132, AXIS = 22, BAND = 22, BADGE = 7, POINTER = 7;
const FONT = '11px system-ui, sans-serif';

/**
 * The shortest round time that is at least as long.
 * @param {number} least
 */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
}

class Painter {
  /** @param {Lane} lane */
  constructor(lane) {
    this.lane = lane;
    this.timeline = lane.timeline;
    this.pen = /** @type {CanvasRenderingContext2D} */ (lane.canvas.getContext('2d'));
    /** @type {Record<string, string>} */
    this.colors = {};
    this.inUse = '';
    /** @type {{x: number, place: Place, label: string}[]} */
    this.badges = [];
    /** @type {{left: number, right: number, track: number}[]} where names were last written */
    this.names = [];
  }

  /** The room above and below a bar. */
  get inset() {
    return Math.round(this.timeline.trackHeight / 8);
  }

  /** @param {string} name */
  use(name) {
    if (!this.colors[name]) {
      this.colors[name] = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
    }
    if (name !== this.inUse) this.pen.fillStyle = this.pen.strokeStyle = this.colors[name];
    this.inUse = name;
  }

  /** @param {Scene} scene */
  paint(scene) {
    const {pen, lane, timeline: t} = this;
    const ratio = window.devicePixelRatio;
    lane.canvas.width = t.width * ratio;
    lane.canvas.height = lane.height * ratio;
    pen.scale(ratio, ratio);
    pen.font = FONT;
    pen.textBaseline = 'middle';
    this.inUse = '';
    this.names = [];
    this.placeBadges();
    const first = Math.floor(lane.scroller.scrollTop / t.trackHeight);
    const tracks = lane.tracks.slice(first, first + Math.ceil(lane.height / t.trackHeight) + 1);
    this.use('stripe');
    tracks.forEach((track, i) => track.stripe && pen.fillRect(0, lane.y(first + i), t.width, t.trackHeight));
    this.paintSaving(lane.top, lane.height);
    this.use('line');
    for (const time of this.ticks().times) pen.fillRect(Math.round(t.x(time)), 0, 1, lane.height);
    tracks.forEach((track, i) => this.paintTrack(scene, track, first + i));
    this.paintEnds(lane.top, lane.height);
    this.paintChain();
    if (t.inspected && t.inspected.lane === lane) this.paintInspected(scene, t.inspected.place);
    this.use('card');
    pen.fillRect(0, 0, t.width, lane.top);
    this.paintBand();
    this.use('card');
    pen.fillRect(0, 0, GUTTER, lane.height);
    tracks.forEach((track, i) => this.paintLabel(track, first + i));
    this.paintHeading();
  }

  ticks() {
    const {from, to, width} = this.timeline;
    const least = Math.max(1, (to - from) * 110 / Math.max(1, width - GUTTER));
    const step = roundStep(least);
    const times = [];
    for (let time = Math.ceil(from / step) * step; time < to; time += step) times.push(time);
    return {step, times};
  }

  paintHeading() {
    const {pen, lane, timeline: t} = this;
    this.use('card');
    pen.fillRect(0, 0, GUTTER, lane.top);
    this.use('line');
    pen.fillRect(0, lane.top - 1, t.width, 1);
    pen.fillRect(GUTTER - 1, 0, 1, lane.height);
    if (!lane.isPrediction) {
      const {step, times} = this.ticks();
      for (const time of times) pen.fillRect(Math.round(t.x(time)), 6, 1, AXIS - 6);
      this.use('quiet');
      for (const time of times) {
        const [label, x] = [instant(time, step), t.x(time) + 5];
        if (x + pen.measureText(label).width < t.width) pen.fillText(label, x, AXIS / 2 + 1);
      }
      pen.fillText(`${duration(t.to - t.from)} in view`, 12, AXIS / 2 + 1);
    }
    this.use(lane.isPrediction ? 'gain' : 'text');
    pen.font = `bold ${FONT}`;
    pen.fillText(lane.isPrediction ? 'Predicted' : 'Recorded', 12, lane.top - BAND / 2);
  }

  /** Where the compared stretch starts, and where it ends as recorded and as predicted. */
  ends() {
    const {stretch, showsPrediction} = this.timeline;
    if (!stretch) return null;
    const at = (/** @type {number} */ time) => this.onCanvas(this.timeline.x(time));
    const {start, end} = stretch.before;
    return {start: at(start), before: at(end),
      after: showsPrediction && stretch.after ? at(start + lengthOf(stretch.after)) : NaN};
  }

  /**
   * A canvas draws wrongly at coordinates far outside it.
   * @param {number} x
   */
  onCanvas(x) {
    return Math.round(Math.max(-1e4, Math.min(1e4, x)));
  }

  /**
   * @param {number} top
   * @param {number} height
   */
  paintSaving(top, height) {
    const ends = this.ends();
    if (!ends || !this.lane.isPrediction || !(ends.after < ends.before)) return;
    this.use('saved');
    this.pen.fillRect(ends.after, top, ends.before - ends.after, height);
  }

  /**
   * A lane's own end is a solid line, and the other lane's a dashed one.
   * @param {number} top
   * @param {number} height
   */
  paintEnds(top, height) {
    const {pen, lane: {isPrediction}} = this;
    const ends = this.ends();
    if (!ends) return;
    const line = (/** @type {number} */ x, /** @type {string} */ color, /** @type {boolean} */ isOwn) => {
      this.use(color);
      for (let y = top; y < top + height; y += 6) pen.fillRect(x, y, 1, isOwn ? 6 : 3);
    };
    line(ends.start, 'quiet', true);
    line(ends.before, 'quiet', !isPrediction);
    line(ends.after, 'gain', isPrediction);
  }

  paintBand() {
    const {pen, lane, timeline: {stretch, width}} = this;
    const ends = this.ends();
    if (!ends || !stretch) return;
    const middle = lane.top - BAND / 2;
    this.paintSaving(lane.top - BAND, BAND);
    this.paintEnds(lane.top - BAND + 4, BAND);
    const end = lane.isPrediction ? ends.after : ends.before;
    const label = stretchLabel(stretch, lane.isPrediction);
    const color = lane.isPrediction ? 'gain' : 'text';
    const [left, right] = [Math.max(GUTTER, ends.start), Math.min(width, end)];
    if (!(left <= right)) return;
    this.use(color);
    pen.fillRect(left, middle, right - left, 1);
    const room = pen.measureText(label).width + 12;
    const x = right - left > room + 8 ? (left + right - room) / 2 : Math.min(right + 2, width - room);
    this.use('card');
    pen.fillRect(x, middle - 8, room, 16);
    this.use(color);
    pen.fillText(label, x + 6, middle + 1);
  }

  /**
   * @param {Track} track
   * @param {number} index
   */
  paintLabel(track, index) {
    const {pen, lane, timeline: t} = this;
    if (!track.first) return;
    this.use(track.kind === ROW_RANGES ? 'quiet' : 'text');
    pen.fillText(track.label, 12, lane.y(index) + t.trackHeight / 2, GUTTER - 18);
    if (index && (track.kind === ROW_STREAM) !== (lane.tracks[index - 1].kind === ROW_STREAM)) {
      this.use('line');
      pen.fillRect(0, lane.y(index), t.width, 1);
    }
  }

  /**
   * @param {Scene} scene
   * @param {Track} track
   * @param {number} index
   */
  paintTrack(scene, track, index) {
    const {pen, lane, timeline: t} = this;
    const top = lane.y(index) + this.inset;
    const height = t.trackHeight - 2 * this.inset;
    const {start: from, end: to} = lane.sight;
    let painted = 0;
    let blamedUpTo = 0;
    let coveredUntil = -Infinity;
    for (const place of track.places) {
      if (place.start > to) break;
      if (place.end < from) continue;
      const blamed = t.marking.blamed[place.bar];
      if (place.end < coveredUntil && (!blamed || blamedUpTo === painted)) continue;
      const left = Math.max(GUTTER, Math.round(lane.x(place.start)));
      const right = Math.max(left + 1, Math.min(t.width, Math.round(lane.x(place.end))));
      if (right <= (blamed ? blamedUpTo : painted)) continue;
      const width = right - left - Number(right - left > 3);
      if (!place.bar) {
        const filled = Math.max(2, height * place.busy / 100);
        this.use(track.kind === ROW_THREAD ? 'call' : 'kernel');
        pen.globalAlpha = 0.55;
        pen.fillRect(left, top + height - filled, right - left, filled);
        pen.globalAlpha = 1;
        continue;
      }
      painted = right;
      coveredUntil = lane.timeAt(right - 0.5);
      if (blamed) blamedUpTo = right;
      const bar = scene.bars[place.bar];
      this.use(blamed === BLAMED ? t.marking.color : bar.color);
      pen.fillRect(left, top, width, height);
      if (blamed === ISSUED_BY_BLAMED) {
        this.use(t.marking.color);
        pen.fillRect(left, top + height - 3, width, 3);
      }
      if (width > 40) this.paintName(bar.name, left + 5, right - 4, index);
    }
  }

  /**
   * It takes the widest room that the badges leave.
   * @param {string} name
   * @param {number} start
   * @param {number} end
   * @param {number} track
   */
  paintName(name, start, end, track) {
    const taken = this.badges.filter(badge => badge.place.track === track).map(badge => badge.x);
    const edges = [-Infinity, ...taken.sort((a, b) => a - b), Infinity];
    const [[left, right]] = edges.slice(1)
      .map((x, i) => [Math.max(start, edges[i] + BADGE + 3), Math.min(end, x - BADGE - 2)])
      .sort((a, b) => b[1] - b[0] - (a[1] - a[0]));
    if (right - left < 30) return;
    const share = (right - left) / this.pen.measureText(name).width;
    const shown = share >= 1 ? name : `${name.slice(0, Math.max(1, name.length * share - 2))}…`;
    this.use('on-bar');
    this.pen.fillText(shown, left, this.lane.y(track) + this.timeline.trackHeight / 2 + 1, right - left);
    this.names.push({left, right: Math.min(right, left + this.pen.measureText(shown).width), track});
  }

  /** @param {Place} place */
  outline(place) {
    const {lane, timeline: t, inset} = this;
    const left = Math.max(0, lane.x(place.start));
    const width = Math.min(t.width + 9, lane.x(place.end)) - left;
    this.pen.lineWidth = 1.5;
    if (width >= 0) this.pen.strokeRect(left, lane.y(place.track) + inset, width, t.trackHeight - 2 * inset);
  }

  /**
   * It arrives where the target starts or, at a call that was waiting, where the wait ended.
   * @param {Place | undefined} source
   * @param {Place | undefined} target
   */
  arrow(source, target) {
    if (!source || !target) return;
    const {pen, lane} = this;
    const ends = lane.tracks[target.track].kind === ROW_THREAD && source.end > target.start;
    const arrival = ends ? Math.min(source.end, target.end) : target.start;
    const [x1, x2] = [Math.max(source.start, Math.min(source.end, arrival)), arrival]
      .map(time => Math.max(GUTTER, Math.min(this.timeline.width, lane.x(time))));
    if (x1 === x2 && (x1 === GUTTER || x1 === this.timeline.width)) return;
    const down = target.track >= source.track ? 1 : -1;
    const half = this.timeline.trackHeight / 2;
    const edge = half - this.inset;
    const level = source.track === target.track;
    const y1 = lane.y(source.track) + half + (level ? -edge : down * edge);
    const y2 = lane.y(target.track) + half - down * edge;
    const bend = level ? y1 - 12 : (y1 + y2) / 2;
    pen.lineWidth = 1.5;
    pen.beginPath();
    pen.moveTo(x1, y1);
    pen.bezierCurveTo(x1, bend, x2, bend, x2, y2 - down * 4);
    pen.stroke();
    pen.beginPath();
    pen.moveTo(x2, y2);
    pen.lineTo(x2 - 4, y2 - down * 7);
    pen.lineTo(x2 + 4, y2 - down * 7);
    pen.fill();
  }

  /** While any of the chain is in sight, the rest of it has its badges at the edges. */
  placeBadges() {
    const {lane, timeline: t} = this;
    const links = t.marking.links.flatMap((bar, index) => {
      const place = lane.view.places.get(bar);
      return place ? [{x: lane.x(place.start), place, label: String(index + 1)}] : [];
    });
    this.badges = links.some(({place}) => overlaps(place, lane.sight)) ? links.sort((a, b) => a.x - b.x) : [];
    const apart = 2 * BADGE + 1;
    for (const track of new Set(this.badges.map(badge => badge.place.track))) {
      const own = this.badges.filter(badge => badge.place.track === track);
      own.forEach((badge, i) => {
        const least = i ? own[i - 1].x + apart : GUTTER + BADGE + POINTER;
        badge.x = Math.min(Math.max(badge.x, least), t.width - BADGE - POINTER - apart * (own.length - 1 - i));
      });
    }
  }

  paintChain() {
    const {pen, lane, timeline: t} = this;
    this.use('text');
    for (const [, bar, from] of lane.isPrediction || !this.badges.length ? [] : t.marking.chain) {
      this.arrow(lane.view.places.get(from), lane.view.places.get(bar));
    }
    for (const {place} of this.badges) this.outline(place);
    pen.textAlign = 'center';
    for (const {x, place, label} of this.badges) {
      const y = lane.y(place.track) + t.trackHeight / 2;
      const isInSight = overlaps(place, lane.sight);
      pen.beginPath();
      pen.arc(x, y, BADGE, 0, 2 * Math.PI);
      this.use(isInSight ? 'text' : 'card');
      pen.fill();
      this.use(isInSight ? 'card' : 'quiet');
      pen.fillText(label, x, y + 1);
      if (isInSight) continue;
      const side = place.end < lane.sight.start ? -1 : 1;
      pen.stroke();
      pen.beginPath();
      pen.moveTo(x + side * (BADGE + POINTER - 1), y);
      pen.lineTo(x + side * BADGE, y - 4);
      pen.lineTo(x + side * BADGE, y + 4);
      pen.fill();
    }
    pen.textAlign = 'left';
  }

  /**
   * @param {Scene} scene
   * @param {Place} place
   */
  paintInspected(scene, place) {
    const {view, isPrediction} = this.lane;
    const {call, cause} = scene.bars[place.bar];
    this.use('accent');
    this.outline(place);
    this.arrow(view.places.get(call), place);
    if (!isPrediction) this.arrow(view.places.get(cause), place);
  }
}
