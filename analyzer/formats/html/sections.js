// The sections that only some pages have: those of jobs, and what `diff` or `try` measured.

/**
 * @typedef {[string, string]} Cell its text and its class
 * @typedef {{kind: string, columns: string[], rows: {finding: ?string, cells: Cell[]}[]}} MeasuredTable
 * @typedef {{tables: MeasuredTable[], notes: string[], runs: {name: string, process: number}[],
 *   by_step: boolean}} Measured
 */

/**
 * @param {string} className
 * @param {string[]} columns
 * @param {(Node | string)[][]} rows
 */
function table(className, columns, rows) {
  return element('table', className,
    element('thead', '', element('tr', '', ...columns.map(text => element('th', '', text)))),
    element('tbody', '', ...rows.map(cells => element('tr', '', ...cells.map(cell => element('td', '', cell))))));
}

/** @param {Finding} finding */
function measuredLine({_measured: cell}) {
  return cell ? [element('span', `outcome ${cell[1]}`, cell[0])] : [];
}

/**
 * A row's first cell leads to its finding.
 * @param {Page} page
 * @param {Measured} measured
 */
function measuredPanel(page, {tables, notes}) {
  const made = element('section', 'card', ...tables.filter(({rows}) => rows.length).map(({kind, columns, rows}) =>
    table(kind, columns, rows.map(({finding, cells}) => cells.map(([text, className], column) => {
      const index = column ? -1 : page.report.findings.findIndex(({id}) => id === finding);
      return index < 0 ? element('span', className, text) : button(`plain ${className}`, () => {
        page.choose(index);
        byId('detail').scrollIntoView({block: 'nearest'});
      }, text);
    })))), ...notes.map(text => paragraph('caveat', text)));
  made.id = 'measured';
  made.setAttribute('aria-label', 'Measured');
  return made;
}

class Sections {
  /** @param {Page} page */
  constructor(page) {
    const {jobs, measured, traces} = page.report;
    this.jobs = jobs.map((job, index) => new JobSection(job, index ? `job${index + 1}` : 'job', page));
    this.first = page.report.findings.find(isGrave);
    this.runs = measured && measured.runs.some(run => (traces[run.process] || {}).span_ns)
      ? new RunsSection(page, measured) : null;
    if (measured && (measured.tables.some(({rows}) => rows.length) || measured.notes.length)) {
      byId('verdict').after(measuredPanel(page, measured));
    }
    if (this.runs) byId('timeline').before(this.runs.element);
  }

  /** The keys of the section that stands above the process's own timeline, if one does. */
  get keysOnTop() {
    const top = document.querySelector('.column > :first-child');
    const section = [this.runs, ...this.jobs].find(each => each && each.element === top);
    return section ? section.keys : {};
  }

  /**
   * A job's timeline is on top when the page opens, and for a finding about the whole job.
   * @param {Finding | undefined} finding
   */
  follow(finding) {
    if (this.runs) this.runs.follow();
    const leading = this.jobs.filter(job => job.follow(finding));
    const own = leading.length ? [byId('detail'), byId('timeline')] : [byId('timeline'), byId('detail')];
    if (!leading.length && (!finding || finding === this.first)) leading.push(...this.jobs.slice(0, 1));
    const others = this.jobs.filter(job => !leading.includes(job));
    const wanted = [...leading.map(job => job.element), ...own, ...others.map(job => job.element), byId('footing')];
    // Moving a section takes the focus from it, so only those that are out of place move.
    for (let i = wanted.length - 1; i > 0; i--) {
      if (wanted[i].previousElementSibling !== wanted[i - 1]) wanted[i].before(wanted[i - 1]);
    }
  }
}
