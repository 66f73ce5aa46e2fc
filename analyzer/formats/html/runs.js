// The section of `cuwhy diff` that shows both runs, one above the other, on one scale.

// With more, the two runs would not be on the screen together.
const MOST_TRACKS_OF_A_RUN = 12;

/** @typedef {{name: string, process: number, scene: Scene}} ComparedRun */

/**
 * A step's parts, or the span's, for each run.
 * @param {CuwhyReport} report
 * @param {Measured} measured
 */
function partsOfRuns({traces}, {runs, by_step: byStep}) {
  const sides = runs.filter(run => traces[run.process] && traces[run.process].span_ns).map(({name, process}) => {
    const parts = coloredParts({...traces[process], _per_step: byStep});
    return {name, parts, whole: parts.reduce((sum, {ns}) => sum + ns, 0)};
  });
  const longest = Math.max(...sides.map(side => side.whole));
  return element('div', 'scaled', ...sides.flatMap(({name, parts, whole}) => {
    const bar = sharesBar(parts.filter(({ns}) => percent(ns, whole) !== '0%')
      .map(part => ({...part, name: `${duration(part.ns)} ${part.name}`})), longest);
    bar.style.width = `${100 * whole / longest}%`;
    return [element('span', '', element('b', '', capitalised(name)), ` ${duration(whole)}`), bar];
  }));
}

class RunsSection {
  /**
   * @param {Page} page
   * @param {Measured} measured
   */
  constructor(page, measured) {
    this.page = page;
    /** @type {ComparedRun[]} */
    this.runs = measured.runs.flatMap(({name, process}) => {
      const scene = loadScene(process);
      return scene ? [{name, process, scene}] : [];
    });
    const hasSteps = measured.by_step && this.runs.every(run => run.scene.recorded.steps.length);
    this.hasSteps = this.byStep = hasSteps;
    this.chart = new Chart('Both runs, on one scale', () => this.remember());
    this.legend = element('div', 'legend');
    const typical = () => this.goTo(hasSteps);
    const whole = () => this.goTo(false);
    const timelines = this.runs.length < 2 ? [] : [
      element('div', 'toolbar', ...(hasSteps ? [button('', typical, 'Typical step')] : []),
        button('', whole, 'All work'), ...this.chart.zoomButtons()),
      this.chart.element, element('div', 'foot quiet', this.legend)];
    this.element = element('section', 'card runs',
      element('div', 'head', element('p', '', element('b', '', `Both runs on one scale: ${measured.by_step
        ? 'a step' : 'the span'} as traced`)), partsOfRuns(page.report, measured)), ...timelines);
    this.element.setAttribute('aria-label', 'Both runs');
    this.keys = timelines.length ? {...this.chart.keys, 't': typical, '0': whole} : {};
    this.element.addEventListener('keydown', event => runKey(this.keys, event));
  }

  /** @param {ComparedRun} run */
  spanOf({scene}) {
    return this.byStep ? typicalStep(scene) : scene.recorded.judged;
  }

  /**
   * @param {ComparedRun} run
   * @returns {ChartRow[]}
   */
  rowsOf(run) {
    const {name, scene, process} = run;
    const {start: origin, end} = this.spanOf(run);
    const {finding, report} = this.page;
    const {blamed} = new Marking(scene.bars, marksOf(scene, report.traces[process], finding), 'blame');
    const barOf = (/** @type {Place} */ place, /** @type {number} */ kind) => ({
      start: place.start - origin, end: place.end - origin, name: scene.bars[place.bar].name, busy: place.busy / 100,
      color: !place.bar ? (kind === ROW_THREAD ? 'call' : 'kernel')
        : blamed[place.bar] === BLAMED ? 'blame' : scene.bars[place.bar].color,
      explain: () => explain(scene, place, false)});
    const hasGaps = report.traces[process].analysed_calls < report.traces[process].calls;
    const what = this.byStep ? `a typical step: ${duration(end - origin)}`
      : hasGaps ? 'all work, with gaps that were not loaded' : `all work: ${duration(end - origin)}`;
    const heading = {start: 0, end: end - origin, color: 'chosen', name: what,
      explain: () => [element('p', '', `${capitalised(name)}, ${what}`)]};
    const all = scene.recorded.rows.filter(row => row.kind !== ROW_RANGES);
    let room = MOST_TRACKS_OF_A_RUN;
    const rows = all.filter((row, index) => (room -= row.tracks.length) >= 0 || !index);
    const more = all.length - rows.length;
    return [{label: [element('b', '', capitalised(name))], tracks: [[heading]]},
      ...rows.map(({label, kind, tracks}) => ({label: [element('span', '', label)],
        tracks: tracks.map(places => places.map(place => barOf(place, kind)))})),
      ...(more ? [{label: [element('span', 'note', `and ${counted(more, 'more row')}`)], tracks: []}] : [])];
  }

  /** @param {boolean} byStep */
  goTo(byStep) {
    if (this.runs.length < 2) return;
    this.byStep = byStep;
    const lengths = this.runs.map(run => lengthOf(this.spanOf(run)));
    const margin = Math.max(...lengths) * (byStep ? STEP_MARGIN : WHOLE_MARGIN);
    const home = {start: -margin, end: Math.max(...lengths) + margin};
    const extent = extentOf([home, ...this.runs.map(run => {
      const {start, end} = run.scene.recorded;
      return {start: start - this.spanOf(run).start, end: end - this.spanOf(run).start};
    })]);
    const rows = this.runs.flatMap(run => this.rowsOf(run));
    const marks = [{time: 0, color: 'quiet'}, {time: lengths[0], color: 'quiet'},
      {time: lengths[1], color: lengths[1] > lengths[0] ? 'error' : 'gain'}];
    this.chart.present(rows, marks, home, extent);
    this.legend.replaceChildren(...chartLegend(rows, {...COLOR_NAMES, blame: 'the chosen finding'}));
    this.remember();
  }

  remember() {
    const {sight} = this.chart;
    if (this.page.isRestoring) return;
    address.set({'runs': this.byStep ? 'step' : 'all', 'runs-from': sight.start, 'runs-to': sight.end});
  }

  /** Another finding changes what is marked, and leaves the view where it is. */
  follow() {
    const {isRestoring} = this.page;
    const {start, end} = isRestoring ? {start: address.number('runs-from'), end: address.number('runs-to')}
      : this.chart.sight;
    this.goTo(isRestoring ? this.hasSteps && address.get('runs') !== 'all' : this.byStep);
    if (start < end) this.chart.show(start, end);
  }
}
