// Unpacks a scene, which scene.c writes as flat arrays of numbers. Bars are numbered from 1: first
// the calls, then the operations, then the NVTX ranges, and last what the host did in its pauses.
// 0 stands for none, or one that was not kept.

/**
 * @typedef {object} PackedView
 * @property {number[]} places for each bar: row or -1, start less the previous start, length
 * @property {number[]} blocks for each block: row, start, length, count, percent busy
 * @property {number[]} steps for each listed step: start, length
 * @property {[number, number]} judged the start and end of the GPU work that is judged
 *
 * @typedef {[string, number, number][]} Chain role, bar, and the bar whose arrow leads to it
 *
 * @typedef {object} Marks what the timeline marks for one finding
 * @property {Chain} worst
 * @property {Chain} typical at its call in the typical step; or empty
 * @property {number[]} calls
 * @property {boolean} pauses it is about the pauses before those calls
 * @property {PackedView | null} after
 *
 * @typedef {object} PackedScene
 * @property {number[]} calls name, site, time waited, awaited operation
 * @property {number[]} ops name, kind, bytes, call, edge, cause, the edge's call, lag, delay
 * @property {number[]} ranges name
 * @property {number[]} pauses next call, start before that, length, name, site, blocked, samples
 * @property {{numbers: number[], typical: number, count: number}} steps numbered from 1
 * @property {string[]} names
 * @property {string[]} kinds
 * @property {string[]} edges
 * @property {[string, number, number][]} rows label, ROW_ constant, thread or stream
 * @property {PackedView} recorded
 * @property {Record<string, Marks>} marks by finding
 * @property {number} total bars, kept or not
 *
 * @typedef {object} Bar
 * @property {string} name
 * @property {string} color the style's name for it
 * @property {string} [site]
 * @property {number} [waited]
 * @property {number} [bytes]
 * @property {string} [edge]
 * @property {number} [samples] if it is part of a pause
 * @property {number} [next] the call that ends that pause
 * @property {number} call
 * @property {number} cause
 * @property {number} through
 * @property {number} lag
 * @property {number} delay
 *
 * @typedef {object} Place a bar in one view, or with `bar` 0 a block
 * @property {number} bar
 * @property {number} start
 * @property {number} end
 * @property {number} row
 * @property {number} track
 * @property {number} count
 * @property {number} busy
 *
 * A row is a thread or a stream. It is drawn as one track, or as several where its bars overlap.
 * @typedef {{row: number, label: string, kind: number, tracks: Place[][]}} Row
 * @typedef {{start: number, end: number}} Span
 * @typedef {Span & {number: number}} Step
 * @typedef {Span & {rows: Row[], places: Map<number, Place>, firstPause: number, steps: Step[],
 *   judged: Span}} View
 * @typedef {{packed: PackedScene, bars: Bar[], recorded: View}} Scene
 */

const ROW_THREAD = 0, ROW_RANGES = 1, ROW_STREAM = 2;
const MOST_TRACKS = 12;

const lengthOf = (/** @type {Span} */ span) => span.end - span.start;
const overlaps = (/** @type {Span} */ a, /** @type {Span} */ b) => a.start <= b.end && b.start <= a.end;
const contains = (/** @type {Span} */ outer, /** @type {Span} */ inner) =>
  outer.start <= inner.start && inner.end <= outer.end;

/** @param {Span[]} spans */
function extentOf(spans) {
  const extent = {start: Infinity, end: -Infinity};
  for (const {start, end} of spans) {
    extent.start = Math.min(extent.start, start);
    extent.end = Math.max(extent.end, end);
  }
  return extent;
}

/** @param {PackedScene} packed */
function unpackBars({calls, ops, ranges, pauses, names, kinds, edges}) {
  const blank = {name: '', color: 'range', call: 0, cause: 0, through: 0, lag: 0, delay: 0};
  /** @type {Bar[]} */
  const bars = [blank];
  for (let i = 0; i < calls.length; i += 4) {
    const [name, site, waited, cause] = calls.slice(i, i + 4);
    bars.push({name: names[name], color: waited > 0 ? 'wait' : 'call', site: names[site], waited,
      call: 0, cause, through: 0, lag: 0, delay: 0});
  }
  for (let i = 0; i < ops.length; i += 9) {
    const [name, kind, bytes, call, edge, cause, through, lag, delay] = ops.slice(i, i + 9);
    const color = {'kernel': 'kernel', 'host-function': 'callback'}[kinds[kind]] || 'copy';
    bars.push({name: names[name], color, bytes, call, edge: edges[edge] || 'unknown', cause,
      through, lag, delay});
  }
  for (const name of ranges) bars.push({...blank, name: names[name]});
  for (let i = 0; i < pauses.length; i += 7) {
    const [next, , , name, site, blocked, samples] = pauses.slice(i, i + 7);
    bars.push({...blank, name: names[name], color: blocked ? 'blocked' : 'host', site: names[site], samples, next});
  }
  return bars;
}

/**
 * Bars that overlap go into separate tracks. Blocks stay in the first, beneath the bars.
 * @param {Place[]} places
 */
function splitIntoTracks(places) {
  /** @type {Place[][]} */
  const tracks = [[]];
  const freeAt = [-Infinity];
  for (const place of places.sort((a, b) => a.start - b.start || b.end - a.end)) {
    let track = place.bar ? freeAt.findIndex(time => time <= place.start) : 0;
    if (track < 0) track = tracks.length < MOST_TRACKS ? tracks.push([]) - 1 : MOST_TRACKS - 1;
    if (place.bar) freeAt[track] = place.end;
    tracks[track].push(place);
  }
  return tracks;
}

/**
 * A pause ends at its call. Where a prediction leaves it less time, its parts shrink alike.
 * @param {number[]} pauses
 * @param {Map<number, Place>} places
 * @param {number} firstBar
 */
function placePauses(pauses, places, firstBar) {
  /** @type {Map<number, number>} by call: when its thread became free */
  const freeAt = new Map();
  /** @type {Map<number, number>} by row */
  const lastEnd = new Map();
  for (const {bar, row, end} of places.values()) {
    freeAt.set(bar, lastEnd.get(row) || -Infinity);
    lastEnd.set(row, end);
  }
  for (let i = 0, scale = 1; i < pauses.length; i += 7) {
    const [next, lead, length] = pauses.slice(i, i + 3);
    const call = places.get(next);
    if (!call) continue;
    if (next !== pauses[i - 7]) scale = Math.min(1, (call.start - Number(freeAt.get(next))) / lead);
    const bar = firstBar + i / 7;
    const start = call.start - Math.round(lead * scale);
    const end = call.start - Math.round((lead - length) * scale);
    if (end > start) places.set(bar, {...call, bar, start, end});
  }
}

/**
 * @param {PackedScene} scene
 * @param {PackedView} packed
 * @returns {View}
 */
function unpackView({rows, pauses, steps}, packed) {
  /** @type {Map<number, Place>} */
  const places = new Map();
  for (let i = 0, start = 0; i < packed.places.length; i += 3) {
    const row = packed.places[i];
    if (row < 0) continue;
    start += packed.places[i + 1];
    const bar = i / 3 + 1;
    places.set(bar, {bar, start, end: start + packed.places[i + 2], row, track: 0, count: 1, busy: 100});
  }
  const firstPause = packed.places.length / 3 + 1;
  placePauses(pauses, places, firstPause);
  /** @type {Place[][]} */
  const byRow = rows.map(() => []);
  for (const place of places.values()) byRow[place.row].push(place);
  for (let i = 0; i < packed.blocks.length; i += 5) {
    const [row, start, length, count, busy] = packed.blocks.slice(i, i + 5);
    byRow[row].push({bar: 0, start, end: start + length, row, track: 0, count, busy});
  }
  const onGpu = (/** @type {number} */ row) => Number(rows[row][1] === ROW_STREAM);
  const order = [...rows.keys()].filter(row => byRow[row].length).sort(
    (a, b) => onGpu(a) - onGpu(b) || rows[a][2] - rows[b][2] || rows[b][1] - rows[a][1]);
  return {
    ...extentOf(byRow.map(extentOf)),
    places,
    firstPause,
    rows: order.map(row => ({row, label: rows[row][0], kind: rows[row][1], tracks: splitIntoTracks(byRow[row])})),
    steps: steps.numbers.map((number, i) =>
      ({number, start: packed.steps[2 * i], end: packed.steps[2 * i] + packed.steps[2 * i + 1]})),
    judged: {start: packed.judged[0], end: packed.judged[1]},
  };
}

/**
 * @param {number} process
 * @returns {Scene | null}
 */
function loadScene(process) {
  const holder = document.getElementById(`scene-${process}`);
  if (!holder) return null;
  /** @type {PackedScene} */
  const packed = JSON.parse(holder.textContent || '');
  const recorded = unpackView(packed, packed.recorded);
  return recorded.rows.length ? {packed, bars: unpackBars(packed), recorded} : null;
}
