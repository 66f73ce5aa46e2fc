// Joins the panels and the timeline. One process, and one finding, is shown at a time.

class Page {
  constructor() {
    /** @type {CuwhyReport} */
    this.report = JSON.parse(byId('report').textContent || '');
    this.timeline = new Timeline();
    this.picker = /** @type {HTMLSelectElement} */ (byId('process'));
    this.after = /** @type {HTMLInputElement} */ (byId('after'));
    this.buttons = this.report.findings.map(findingButton);
    /** @type {Scene | null} */
    this.scene = null;
    /** @type {Marks | undefined} */
    this.marks = undefined;
    this.process = -1;
    this.chosen = -1;
    this.fillLists();
    this.listen();
    this.showProcess(0);
    this.choose(0);
  }

  fillLists() {
    const {findings, hidden, crowded_out: crowdedOut, omitted, traces, processes} = this.report;
    byId('findings').append(...this.buttons);
    const lostMost = traces.some(({kernels, copies, dropped_records: lost}) =>
      kernels && lost > (kernels + (copies || 0)) / 2);
    const allClear = lostMost ? 'Too many records are missing to judge this run.' : 'No warnings.';
    byId('tally').textContent = [
      findings.some(finding => finding.severity !== 'note' || finding._about_results) ? '' : allClear,
      crowdedOut ? `${counted(crowdedOut, 'more finding')} worth less: --all shows them.` : '',
      hidden ? `${counted(hidden, 'note')} hidden: --all shows them.` : '',
      omitted ? `${counted(omitted, 'more finding')} did not fit: --format json has them all.` : '',
      processes > traces.length ? `Only ${traces.length} of ${processes} processes can be shown.` : '',
    ].join(' ');
    this.picker.hidden = traces.length < 2;
    this.picker.append(...traces.map(({path, rank}) =>
      new Option(`${rank === null ? '' : `rank ${rank}: `}${baseName(path)}`)));
  }

  /** @param {number} index */
  showProcess(index) {
    const process = this.report.traces[index];
    if (process && index !== this.process) {
      this.process = this.picker.selectedIndex = index;
      this.scene = loadScene(index);
      const name = baseName(process.program || process.path);
      document.title = `${name}: cuwhy report`;
      byId('subject').textContent = `${name} · ${counted(process.calls, 'call')} · ${process.path}`;
      byId('verdict').replaceChildren(...verdictPanel(this.report, process));
      if (!this.scene && process.calls) {
        byId('verdict').append(element('p', 'caveat', process._from_summary
          ? `This comes from a summary, which has no timeline. Report on ${process.path} to get one.`
          : 'There is no room for a timeline. Report on fewer traces at a time to get one.'));
      }
    }
    this.showFinding();
  }

  /** @param {number} index */
  choose(index) {
    const finding = this.report.findings[index];
    if (!finding) return;
    this.chosen = index;
    this.buttons.forEach((button, i) => button.setAttribute('aria-current', String(i === index)));
    this.showProcess(finding._process);
  }

  /** @param {number} direction */
  chooseNext(direction) {
    this.choose(this.chosen + direction);
    const button = this.buttons[this.chosen];
    if (button && document.activeElement !== this.timeline.canvas) button.focus();
  }

  /**
   * @param {Scene} scene
   * @param {Finding} finding
   */
  marksOf({packed: {marks}}, finding) {
    const newIds = this.report.traces[this.process]._new_ids;
    const ownId = Object.keys(marks).find(id => (newIds[id] || id) === finding.id);
    return ownId ? marks[ownId] : undefined;
  }

  showFinding() {
    const {scene} = this;
    const finding = this.report.findings[this.chosen];
    this.marks = scene && finding ? this.marksOf(scene, finding) : undefined;
    this.after.checked = false;
    this.after.disabled = !this.marks || !this.marks.after;
    byId('timeline').hidden = !scene;
    if (scene) {
      const kept = scene.bars.length - 1;
      const {calls, analysed_calls: analysed} = this.report.traces[this.process];
      const abridged = analysed < calls;
      byId('coarse').hidden = kept >= scene.packed.total && !abridged;
      byId('coarse').textContent = `To keep this page small, ${kept.toLocaleString('en')} of ` +
        `${scene.packed.total.toLocaleString('en')} calls, operations and ranges are shown one by one, ` +
        'above all around the findings. Elsewhere, the height of a pale block shows how busy its ' +
        'row was. ' + (abridged ? 'The long empty gaps are parts of this long trace that were not loaded.'
        : '`cuwhy export` keeps everything.');
      this.timeline.present(scene, this.marks);
    }
    this.sayWhatIsShown();
    const steps = scene ? this.timeline.steps.map((bar, i) => this.stepButton(scene, bar, i)) : [];
    byId('detail').replaceChildren(...(finding ? findingPanel(this.report, finding, steps) : []));
  }

  /**
   * @param {Scene} scene
   * @param {number} bar
   * @param {number} index
   */
  stepButton(scene, bar, index) {
    const [[role]] = this.timeline.chain.filter(step => step[1] === bar);
    const button = element('button', 'step', element('b', '', String(index + 1)),
      element('span', 'note', `${capitalised(role.replace(/-/g, ' '))}: `), mention(scene, bar));
    button.addEventListener('click', () => {
      this.timeline.canvas.focus();
      this.timeline.goTo(this.timeline.view.places.get(bar));
    });
    return button;
  }

  sayWhatIsShown() {
    const finding = this.report.findings[this.chosen];
    let text = 'As recorded.';
    if (this.after.checked) {
      const fixes = finding.needs.length ? 'these fixes' : 'this fix';
      text = `Predicted with ${fixes} and without the tracer, at the same scale.`;
    } else if (finding && !this.marks) {
      text += ' This timeline does not mark the chosen finding.';
    } else if (finding && this.after.disabled) {
      text += finding.gain_ns === null || finding._explains ? ' This finding has no prediction.'
        : ' Only the top findings of a long trace have a predicted timeline.';
    }
    byId('showing').textContent = text;
  }

  showPrediction() {
    const {scene, marks, after} = this;
    if (!scene || !marks || !marks.after) return;
    this.timeline.switchTo(after.checked ? unpackView(scene.packed, marks.after) : scene.recorded, after.checked);
    this.sayWhatIsShown();
  }

  /** @param {boolean} [dark] the other theme, if left out */
  setTheme(dark) {
    document.documentElement.classList.toggle('dark', dark);
    this.timeline.painter.colors = {};
    this.timeline.redraw();
  }

  listen() {
    const {timeline} = this;
    const zoomIn = () => timeline.zoom(ZOOM_STEP);
    const zoomOut = () => timeline.zoom(1 / ZOOM_STEP);
    const next = () => this.chooseNext(1);
    const previous = () => this.chooseNext(-1);
    const keys = {
      'w': zoomIn, '+': zoomIn, '=': zoomIn, 's': zoomOut, '-': zoomOut, '0': () => timeline.showAll(),
      'a': () => timeline.pan(-120), 'd': () => timeline.pan(120),
      'j': next, 'k': previous, 'p': () => this.after.click(),
    };
    document.addEventListener('keydown', event => event.target !== this.picker && runKey(keys, event));
    byId('findings').addEventListener('keydown', event => runKey({arrowdown: next, arrowup: previous}, event));
    this.buttons.forEach((button, index) => button.addEventListener('click', () => this.choose(index)));
    this.picker.addEventListener('change', () => this.showProcess(this.picker.selectedIndex));
    this.after.addEventListener('change', () => this.showPrediction());
    byId('zoom-in').addEventListener('click', zoomIn);
    byId('zoom-out').addEventListener('click', zoomOut);
    byId('zoom-all').addEventListener('click', () => timeline.showAll());
    byId('theme').addEventListener('click', () => this.setTheme());
    const system = window.matchMedia('(prefers-color-scheme: dark)');
    system.addEventListener('change', () => this.setTheme(system.matches));
    this.setTheme(system.matches);
  }
}

const page = new Page();
