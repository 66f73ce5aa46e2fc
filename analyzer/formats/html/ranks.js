// Turns a view of a job, as job_view.c writes it, into the rows of a chart.

/**
 * @typedef {[string, string, boolean]} Activity its name, its place, and whether it is a CUDA call
 * @typedef {{where: string, has_exited: boolean, start: number, end: ?number, activity: number, bytes: number}} Parted
 *
 * @typedef {object} RankRow it draws one rank, and stands for `count` of them
 * @property {number} rank
 * @property {number} process
 * @property {string} ranks
 * @property {number} count
 * @property {boolean} is_mixed
 * @property {number} excess by which it was late
 * @property {number} cause
 * @property {number[]} host these four have for each bar: start, length, activity, part, count, last rank, bytes
 * @property {number[]} waits
 * @property {number[]} gpu
 * @property {number[]} collectives
 * @property {?Parted} parted
 *
 * @typedef {{from: number, to: number, rows: RankRow[]}} JobView
 * @typedef {Span & {activity: number, part: number, count: number, last: number, bytes: number}} RankBar
 */

// The color that this has among a step's parts.
const WAITING = 'callback';
const RANK_COLORS = {host: 'host work', call: 'CUDA call', kernel: 'GPU work', [WAITING]: 'waiting for another rank',
  copy: 'transfer', range: 'collective, not split', blame: 'what the rank did instead'};
const MOST_COLLECTIVE_TRACKS = 3;

/**
 * @param {number[]} numbers
 * @returns {RankBar[]}
 */
function unpackRankBars(numbers) {
  const bars = [];
  for (let i = 0; i < numbers.length; i += 7) {
    const [start, length, activity, part, count, last, bytes] = numbers.slice(i, i + 7);
    bars.push({start, end: start + length, activity, part, count, last, bytes});
  }
  return bars;
}

const activityText = (/** @type {Activity} */ [name, place]) => place ? `${name} at ${place}` : name;
const collectiveText = (/** @type {Activity} */ [name, place], /** @type {number} */ bytes) =>
  activityText([bytes < 0 ? name : `${name} of ${size(bytes)}`, place, false]);

/**
 * The time within `step` that any of them covers.
 * @param {Span[]} spans
 * @param {Span} step
 */
function timeCovered(spans, step) {
  let [sum, reached] = [0, step.start];
  for (const {start, end} of [...spans].sort((a, b) => a.start - b.start)) {
    sum += Math.max(0, Math.min(end, step.end) - Math.max(start, reached));
    reached = Math.max(reached, end);
  }
  return sum;
}

class RankRows {
  /**
   * @param {Activity[]} activities
   * @param {JobView} view
   */
  constructor(activities, view) {
    this.activities = activities;
    this.view = view;
  }

  /**
   * @param {RankRow} row
   * @param {Span} span
   * @param {string} color
   * @param {string} name
   * @param {string[]} lines
   * @returns {ChartBar}
   */
  bar(row, {start, end}, color, name, ...lines) {
    const explain = () => [element('b', '', capitalised(name)),
      element('p', 'quiet', `rank ${row.rank} · ${duration(end - start)} · at ${instant(start, 1000)}`),
      ...lines.filter(Boolean).map(line => element('p', '', line))];
    return {start, end, color, name, explain};
  }

  /** @param {RankRow} row */
  lateText({ranks, rank, count, excess, cause}) {
    const lost = `lost ${duration(excess)} ${activityText(this.activities[cause])}`;
    return count > 1 ? `${capitalised(ranks)} were late too: rank ${rank} ${lost}.` : `Rank ${rank} ${lost}.`;
  }

  /**
   * @param {RankRow} row
   * @param {number[]} numbers
   * @param {string} color
   */
  workOf(row, numbers, color) {
    return unpackRankBars(numbers).map(span => {
      const activity = this.activities[span.activity];
      const isCause = span.activity === row.cause;
      const busy = span.part / Math.max(1, lengthOf(span));
      return {busy, ...this.bar(row, span, isCause ? 'blame' : activity[2] ? 'call' : color,
        span.count > 1 ? 'short work' : activityText(activity), isCause ? this.lateText(row) : '',
        busy < 0.995 ? `Busy for ${percent(span.part, lengthOf(span))} of this time.` : '')};
    });
  }

  /**
   * Nothing says whom MPI or gloo waited for, but a rank may have been late just then.
   * @param {RankRow} row
   */
  hostWaitsOf(row) {
    return unpackRankBars(row.waits).map(wait => {
      const late = this.view.rows.findIndex(other => other !== row && [other.host, other.gpu].flatMap(unpackRankBars)
        .some(span => span.activity === other.cause && 2 * timeCovered([span], wait) > lengthOf(wait)));
      const bar = this.bar(row, wait, WAITING, activityText(this.activities[wait.activity]),
        late < 0 ? '' : `Meanwhile: ${this.lateText(this.view.rows[late])}`);
      return late < 0 ? bar : {...bar, awaits: late, awaitsHost: true};
    });
  }

  /**
   * @param {RankRow} row
   * @param {RankBar} span
   * @returns {ChartBar[]}
   */
  partsOf(row, span) {
    const {start, end, part, count, last, bytes} = span;
    const name = count > 1 ? counted(count, 'collective') : this.activities[span.activity][0];
    const what = count > 1 ? '' : collectiveText(this.activities[span.activity], bytes);
    if (part < 0) {
      return [this.bar(row, span, 'range', name, what && `${what}.`,
        'Its waiting cannot be told from its transfer, since some rank has no times for it.')];
    }
    const split = `${what || name}: ${duration(part)} of waiting, and ${duration(end - start - part)} of transfer.`;
    const transfer = this.bar(row, {start: start + part, end}, 'copy', name, split);
    if (!part) return [transfer];
    const awaits = this.view.rows.findIndex(other => other.rank === last);
    const awaited = this.view.rows[awaits];
    const wait = this.bar(row, {start, end: start + part}, WAITING, last < 0 ? 'waiting' : `waiting for rank ${last}`,
      split, awaited && awaited.excess ? this.lateText({...awaited, count: 1}) : '');
    return [awaited ? {...wait, awaits} : wait, transfer];
  }

  /**
   * @param {RankRow} row
   * @param {Parted} parted
   */
  partedText({count}, {where, has_exited: hasExited, start, end, activity, bytes}) {
    if (where === 'unknown') return 'left no record of this collective';
    const meanwhile = hasExited ? ', and exited' : ', though it was running';
    if (where === 'absent') return `never entered it${count > 1 ? '' : meanwhile}`;
    const what = collectiveText(this.activities[activity], bytes);
    return where === 'elsewhere' ? `entered ${what} instead`
      : `entered ${what}${end === null ? '' : `, and stayed for ${duration(end - start)}`}`;
  }

  /** Rows of which the same can be said share a sentence. */
  partingStory() {
    /** @type {Map<string, string[]>} */
    const ranksBySentence = new Map();
    for (const row of this.view.rows) {
      const text = row.parted ? this.partedText(row, row.parted) : '';
      ranksBySentence.set(text, [...ranksBySentence.get(text) || [], row.ranks.replace(/^ranks? /, '')]);
    }
    return [...ranksBySentence].sort(([a], [b]) => Number(a.startsWith('never')) - Number(b.startsWith('never')))
      .map(([text, ranks]) => `Rank${/\D/.test(ranks.join()) ? 's' : ''} ${ranks.join(', ')} ${text}.`);
  }

  /**
   * @param {RankRow} row
   * @returns {ChartBar[]}
   */
  partingOf(row) {
    const {parted} = row;
    if (!parted || parted.where === 'unknown') return [];
    const text = this.partedText({...row, count: 1}, parted);
    const end = parted.where === 'absent' || parted.end === null ? this.view.to : parted.end;
    const bar = this.bar(row, {start: parted.start, end}, parted.where === 'inside' ? WAITING : 'blame', text);
    return [{...bar, explain: () => [element('p', '', `Rank ${row.rank} ${text}.`)]}];
  }

  /**
   * Collectives that overlap, as on several streams, go into separate tracks.
   * @param {RankRow} row
   */
  collectivesOf(row) {
    /** @type {ChartBar[][]} */
    const tracks = [[]];
    for (const span of unpackRankBars(row.collectives)) {
      let free = tracks.find(bars => !bars.length || bars[bars.length - 1].end <= span.start);
      if (!free && tracks.length < MOST_COLLECTIVE_TRACKS) tracks.push(free = []);
      (free || tracks[tracks.length - 1]).push(...this.partsOf(row, span));
    }
    return [...tracks, this.partingOf(row)].filter(bars => bars.length);
  }

  /**
   * @param {?Span} step
   * @param {(row: RankRow) => HTMLElement} title
   * @returns {ChartRow[]}
   */
  rows(step, title) {
    return this.view.rows.map(row => {
      const waits = this.hostWaitsOf(row);
      const work = this.workOf(row, row.host, 'host').flatMap(bar => withoutSpans(bar, waits));
      const tracks = [[...work, ...waits].sort((a, b) => a.start - b.start), this.workOf(row, row.gpu, 'kernel'),
        ...this.collectivesOf(row)];
      const waited = step ? timeCovered(tracks.flat().filter(bar => bar.color === WAITING), step) : 0;
      const where = row.parted && {inside: 'inside', elsewhere: 'in another', absent: 'not inside'}[row.parted.where];
      const state = where ? element('span', where === 'inside' ? 'warning' : 'error', where)
        : row.excess ? element('span', 'error', `late by ${duration(row.excess)}`)
          : element('span', 'note', waited ? `waited ${duration(waited)}` : '');
      const drawn = `${row.is_mixed ? 'unlike; ' : ''}rank ${row.rank} drawn`;
      return {label: [title(row), state, ...(row.count > 1 ? [element('span', 'note', drawn)] : [])], tracks};
    });
  }
}

/**
 * What is left of a pause beside the waits in it.
 * @param {ChartBar} bar
 * @param {Span[]} spans in order
 */
function withoutSpans(bar, spans) {
  const pieces = [];
  let {start} = bar;
  for (const span of spans.filter(each => overlaps(each, bar))) {
    pieces.push({...bar, start, end: span.start});
    start = span.end;
  }
  return [...pieces, {...bar, start}].filter(piece => piece.end > piece.start);
}
