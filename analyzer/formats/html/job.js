// A job's section: the table of its ranks, and one step at a time with a row for each rank.

/**
 * @typedef {JobView & Step} StepView its bars count from its start
 * @typedef {{ranks: string, own: ?number, waiting: ?number, transfer: ?number, critical_percent: ?number}} RankGroup
 * @typedef {object} Job
 * @property {number} size
 * @property {?number} hosts
 * @property {?number} step
 * @property {?number} exposed
 * @property {?number} hidden
 * @property {boolean} shares_gpus
 * @property {?string} missing
 * @property {RankGroup[]} groups
 * @property {number} all_groups
 * @property {number} first_number
 * @property {number} steps
 * @property {number} typical
 * @property {Record<string, number>} opens by finding: the step that shows it, or 0 for the parting
 * @property {?JobView} parting
 * @property {StepView[]} views
 * @property {Activity[]} activities
 * @property {string} [run] "before" or "after", in a comparison
 */

/** @param {Job} job */
function ranksTable({groups, all_groups: all}) {
  const time = (/** @type {?number} */ ns) => ns === null ? '-' : duration(ns);
  const rows = groups.map(({ranks, own, waiting, transfer, critical_percent: share}) =>
    [ranks, time(own), time(waiting), time(transfer), share === null ? '-' : `${share}%`]);
  if (all > rows.length) rows.push([`and ${counted(all - rows.length, 'more group')} with less work`]);
  return rows.length ? [table('figures', ['In a mean step', 'Own work', 'Waiting', 'Transfer', 'Critical path'], rows)]
    : [];
}

/** @param {Job} job */
function jobNotes({step, exposed, hidden, missing, shares_gpus: sharesGpus}) {
  return [
    step && exposed !== null ? `Transfers are exposed for ${percent(exposed, step)} of a step, and hidden for ` +
      `${percent(hidden || 0, step)}.` : '',
    missing ? `There is no trace of ${missing}. Waiting for a missing rank counts as transfer.` : '',
    sharesGpus ? 'Ranks take turns on one GPU, so only their host work is compared.' : '',
  ].filter(Boolean).join(' ');
}

class JobSection {
  /**
   * @param {Job} job
   * @param {string} key with which its keys in the address begin
   * @param {Page} page
   */
  constructor(job, key, page) {
    this.job = job;
    this.key = key;
    this.page = page;
    /** @type {JobView | undefined} */
    this.view = undefined;
    this.number = NaN;
    this.chart = new Chart('The ranks, on one clock', () => this.remember());
    this.story = element('p', 'story');
    this.story.setAttribute('aria-live', 'polite');
    this.legend = element('div', 'legend');
    const strip = /** @type {HTMLElement} */ (byId('spread-row').cloneNode(true));
    for (const copy of [strip, ...Array.from(strip.children)]) copy.removeAttribute('id');
    this.spread = new Spread(step => this.goTo(step.number), strip);
    const steps = [...job.views].sort((a, b) => a.number - b.number);
    this.spread.presentSteps(job.steps > 1 ? steps : [], job.first_number, job.steps, job.typical,
      steps.length < job.steps ? 'Slowest steps' : '');

    const typical = () => this.goTo(job.typical);
    const slowest = () => this.spread.steps.length && this.goTo(this.spread.slowest.number);
    const parting = () => this.goTo(0);
    const toolbar = element('div', 'toolbar',
      ...(job.parting ? [button('', parting, 'Where they parted')] : []),
      ...(steps.length ? [button('', typical, job.steps > 1 ? 'Typical step' : 'All work')] : []),
      ...(job.steps > 1 ? [button('', slowest, 'Slowest step')] : []), ...this.chart.zoomButtons());
    const foot = element('div', 'foot quiet',
      'A row has the host on top, then the GPU, then the collectives. An arrow leads from a rank’s arrival to ' +
      'those that waited for it.', this.legend);
    const hosts = job.hosts ? ` on ${counted(job.hosts, 'host')}` : '';
    const pace = job.step === null ? ', which have no steps in common'
      : `: ${duration(job.step)}${job.steps > 1 ? ' a step' : ''} as traced`;
    const title = `${job.run ? `${job.run}: ` : ''}A job of ${counted(job.size, 'rank')}${hosts}${pace}`;
    this.element = element('section', 'card job',
      element('div', 'head', element('p', '', element('b', '', capitalised(title))), ...ranksTable(job),
        element('p', 'quiet', jobNotes(job))),
      ...(steps.length || job.parting ? [toolbar, strip, this.story, this.chart.element, foot] : []));
    this.element.setAttribute('aria-label', title);
    this.keys = steps.length || job.parting ? {...this.chart.keys, t: typical, o: slowest} : {};
    this.element.addEventListener('keydown', event => runKey(this.keys, event));
  }

  /** @param {number} number of a step, or 0 for the parting */
  viewOf(number) {
    return (number === 0 && this.job.parting) || this.job.views.find(view => view.number === number);
  }

  /** @param {RankRow} row */
  rowTitle({ranks, count, process}) {
    const text = count > 1 && ranks.length > 18 ? counted(count, 'rank') : ranks;
    const made = count === 1 && this.page.report.traces[process]
      ? button('plain', () => {
        this.page.showProcess(process);
        byId(this.page.scene ? 'timeline' : 'verdict').scrollIntoView({block: 'nearest'});
      }, text) : element('b', '', text);
    made.title = made instanceof HTMLButtonElement ? 'Show this rank’s own threads and streams' : ranks;
    return made;
  }

  /** @param {number} number */
  goTo(number) {
    const view = this.viewOf(number);
    if (!view) return;
    this.view = view;
    this.number = number;
    const step = this.job.views.find(each => each === view);
    const own = step ? {start: 0, end: lengthOf(step)} : null;
    const ranks = new RankRows(this.job.activities, view);
    const rows = ranks.rows(own, row => this.rowTitle(row));
    const whole = {start: view.from, end: view.to};
    this.chart.present(rows, (own ? [0, own.end] : [0]).map(time => ({time, color: 'quiet'})), whole, whole);
    this.legend.replaceChildren(...chartLegend(rows, RANK_COLORS));
    this.spread.mark(step || null);
    const subject = this.job.steps > 1 ? `Step ${number.toLocaleString('en')}` : 'The work';
    this.story.textContent = (step ? [`${subject} took ${duration(lengthOf(step))}.`,
      ...view.rows.filter(row => row.excess).map(row => ranks.lateText(row))]
      : ranks.partingStory()).join(' ');
    this.remember();
  }

  remember() {
    const {key, chart: {sight, home}} = this;
    const isHome = sight.start === home.start && sight.end === home.end;
    if (this.page.isRestoring) return;
    address.set({[`${key}-step`]: this.number, [`${key}-from`]: isHome ? null : sight.start,
      [`${key}-to`]: isHome ? null : sight.end});
  }

  /**
   * Returns whether the finding is about this job as a whole.
   * @param {Finding | undefined} finding
   */
  follow(finding) {
    const {job, key} = this;
    const wanted = finding ? job.opens[finding.id] : undefined;
    const named = this.page.isRestoring ? address.number(`${key}-step`) : NaN;
    if (this.viewOf(named)) {
      this.goTo(named);
      const [from, to] = [address.number(`${key}-from`), address.number(`${key}-to`)];
      if (from < to) this.chart.show(from, to);
    } else if (wanted !== undefined && this.viewOf(wanted)) {
      this.goTo(wanted);
    } else if (!this.view || this.page.isRestoring) {
      this.goTo(job.parting ? 0 : job.typical);
    }
    return wanted !== undefined;
  }
}
