// Joins the panels and the timeline. One process, and at most one finding, is shown at a time.

// A chain that fills this much of all the work can be made out in a view of all of it.
const VISIBLE_SHARE = 0.02;
const STEP_MARGIN = 0.12, CHAIN_MARGIN = 0.3, WHOLE_MARGIN = 0.04;

const COLOR_NAMES = {kernel: 'kernel', copy: 'copy or memset', callback: 'host function', call: 'call',
  wait: 'waiting call', host: 'host work', blocked: 'host blocked'};

class Page {
  constructor() {
    /** @type {CuwhyReport} */
    this.report = JSON.parse(byId('report').textContent || '');
    this.names = processNames(this.report.traces);
    this.timeline = new Timeline(() => this.viewChanged());
    this.spread = new Spread(step => this.goToStep(step));
    this.picker = /** @type {HTMLSelectElement} */ (byId('process'));
    this.after = /** @type {HTMLInputElement} */ (byId('after'));
    this.cards = this.report.findings.map(finding => findingCard(this.report, this.names, finding));
    /** @type {?Scene} */
    this.scene = null;
    this.process = -1;
    this.chosen = -1;
    /** the address is left as it came until the user changes something */
    this.isRestoring = false;
    byId('findings').append(...this.cards);
    byId('tally').append(...tallyLines(this.report));
    if (!this.cards.length) {
      byId('list').hidden = true;
      /** @type {HTMLElement} */ (document.querySelector('main')).className = 'wide';
      byId('footing').after(byId('tally'));
    }
    this.picker.hidden = this.names.length < 2;
    this.picker.append(...this.names.map(name => new Option(name)));
    this.sections = new Sections(this);
    this.listen();
    address.follow(() => this.restore());
  }

  /** @returns {Finding | undefined} */
  get finding() {
    return this.report.findings[this.chosen];
  }

  get hasGaps() {
    const process = this.report.traces[this.process];
    return Boolean(process) && process.analysed_calls < process.calls;
  }

  /** Whatever the address lacks, or has wrong, is as the page opens without it. */
  restore() {
    const {findings, traces, verdict} = this.report;
    this.isRestoring = true;
    this.applyTheme();
    const named = findings.findIndex(({id}) => id === address.get('finding'));
    const chosen = named >= 0 || address.get('finding') === 'none' ? named : findings.findIndex(isGrave);
    const process = [address.number('process'), chosen < 0 ? NaN : findings[chosen]._process, verdict.process]
      .find(index => traces[index]);
    this.timeline.wantsPrediction = this.after.checked = address.get('prediction') !== 'off';
    this.show(process || 0, chosen);
    const [from, to] = [address.number('from'), address.number('to')];
    if (this.scene && from < to) {
      this.showChain(address.get('chain') === 'typical');
      this.timeline.show(from, to);
    }
    this.isRestoring = false;
  }

  viewChanged() {
    const {timeline, finding} = this;
    const {stretch} = timeline;
    this.spread.mark(stretch && stretch.before);
    if (this.isRestoring) return;
    address.set({finding: finding ? finding.id : 'none', process: this.names.length > 1 ? this.process : null,
      from: this.scene && timeline.from, to: this.scene && timeline.to,
      chain: timeline.marking.isTypical ? 'typical' : null, prediction: timeline.wantsPrediction ? null : 'off'});
  }

  /** @param {number} index */
  choose(index) {
    const finding = this.report.findings[index];
    if (!finding) return;
    this.show(this.report.traces[finding._process] ? finding._process : finding._in[0] || 0, index);
  }

  /** @param {number} direction */
  chooseNext(direction) {
    this.choose(this.chosen + direction);
    const card = this.cards[this.chosen];
    if (!card) return;
    if (!(document.activeElement instanceof HTMLCanvasElement)) card.focus({preventScroll: true});
    card.scrollIntoView({block: 'nearest'});
  }

  /**
   * The finding stays only if that process has it too.
   * @param {number} index
   */
  showProcess(index) {
    const isHere = (/** @type {Finding | undefined} */ finding) => Boolean(finding && finding._in.includes(index));
    this.show(index, isHere(this.finding) ? this.chosen
      : this.report.findings.findIndex(finding => isGrave(finding) && isHere(finding)));
  }

  /**
   * @param {number} process
   * @param {number} chosen or -1
   */
  show(process, chosen) {
    if (process !== this.process) this.loadProcess(process);
    this.chosen = chosen;
    const {finding, scene, timeline, report} = this;
    this.cards.forEach((card, index) => card.setAttribute('aria-current', String(index === chosen)));
    if (this.cards[chosen]) {
      const list = byId('findings');
      const [card, box] = [this.cards[chosen], list].map(each => each.getBoundingClientRect());
      list.scrollTop += Math.min(card.top - box.top, Math.max(0, card.bottom - box.bottom));
    }
    const color = finding && !isGrave(finding) ? 'noted' : 'blame';
    byId('detail').style.setProperty('--marked', `var(--${color})`);
    const source = finding && finding.processes > 1 ? this.names[finding._process] : '';
    byId('detail').replaceChildren(...(finding ? findingPanel(report, finding, source) : []));
    const marks = marksOf(scene, report.traces[process], finding);
    timeline.present(scene, new Marking(scene ? scene.bars : [], marks, color), this.hasGaps);
    this.sections.follow(finding);
    this.describeTimeline();
    this.goToStart();
  }

  /** @param {number} index */
  loadProcess(index) {
    const process = this.report.traces[index];
    this.process = this.picker.selectedIndex = index;
    this.scene = loadScene(index);
    const name = this.report.processes > 1 ? this.names[index] : '';
    byId('verdict').replaceChildren(...verdictPanel(this.report, process, name, Boolean(this.scene)));
    byId('timeline').hidden = byId('keys').hidden = !this.scene;
    this.spread.present(this.scene, this.hasGaps);
    if (!process) return;
    const program = baseName(process.program || process.path);
    document.title = `${program}: cuwhy report`;
    byId('subject').textContent = `${program} · ${counted(process.calls, 'call')} · ${process.path}`;
    byId('footing').replaceChildren(...footingPanel(process));
  }

  describeTimeline() {
    const {scene, timeline} = this;
    if (!scene) return;
    byId('go-typical').hidden = byId('go-slowest').hidden = !scene.recorded.steps.length;
    byId('go-worst').hidden = !timeline.marking.marks.worst.length;
    byId('go-worst').textContent = this.finding && this.finding._about_results ? 'The finding' : 'Worst call';
    /** @type {HTMLElement} */ (this.after.parentElement).hidden = !timeline.prediction;
    byId('showing').replaceChildren(paragraph('', `${this.predictionText()} ${this.detailText(scene)}`));
    const used = new Set(scene.bars.map(bar => bar.color));
    const colors = Object.entries(COLOR_NAMES).filter(([color]) => used.has(color));
    if (timeline.marking.blamed.some(Boolean)) colors.push([timeline.marking.color, 'this finding']);
    byId('colors').replaceChildren(...colors.map(([color, name]) => element('span', '', swatch(color), name)));
  }

  predictionText() {
    const {finding, timeline: {prediction, marking: {marks}}} = this;
    if (!finding) return '';
    if (prediction) {
      const process = this.report.traces[this.process];
      const [span, untraced] = [process.span_ns || 0, process.untraced_span_ns || 0];
      const cost = process._is_slowed
        ? `, which was ${percent(span - untraced, span)} of the recording. That is in the green, but not in the gain`
        : '';
      return `The prediction has ${finding.needs.length ? 'this fix and those that it needs' : 'this fix alone'}, ` +
        `and lacks the tracer’s cost${cost}.${process._in_job ? ' It is of this rank alone.' : ''}`;
    }
    if (!marks.calls.length && !marks.worst.length) return 'This timeline does not mark the chosen finding.';
    if (finding._about_results) return '';
    return finding._can_predict ? 'Only the top findings of a long trace have a predicted timeline.'
      : 'This finding has no predicted timeline.';
  }

  /** @param {Scene} scene */
  detailText({packed: {recorded, total}}) {
    const kept = recorded.places.length / 3;
    return (kept >= total ? '' : `To keep this page small, ${kept.toLocaleString('en')} of ` +
      `${total.toLocaleString('en')} calls, operations and ranges are shown one by one. Elsewhere, the height of ` +
      'a pale block shows how busy its row was. ') +
      (this.hasGaps ? 'The long empty gaps are parts of this long trace that were not loaded.'
        : kept < total ? '`cuwhy export` keeps everything.' : '');
  }

  /** @param {boolean} isTypical */
  showChain(isTypical) {
    const {scene, finding, timeline: {marking}} = this;
    marking.isTypical = isTypical && marking.marks.typical.length > 0;
    byId('chain').hidden = !scene || !marking.links.length;
    if (!scene || !finding) return;
    const links = marking.links.map((bar, index) => {
      const [[role]] = marking.chain.filter(link => link[1] === bar);
      const goThere = () => this.timeline.goTo(this.timeline.recorded, scene.recorded.places.get(bar));
      return button('link', goThere, element('b', '', String(index + 1)),
        element('span', '', element('span', 'note', `${roleText(finding, role)}: `), mention(scene, bar)));
    });
    const title = marking.isTypical ? 'In the typical step:' : finding._about_results ? '' : 'At the worst call:';
    byId('chain').replaceChildren(...(title ? [element('span', '', title)] : []), ...links);
  }

  /** The typical step, unless the finding or its gain is not to be seen there. */
  goToStart() {
    const {scene, finding, timeline} = this;
    this.showChain(false);
    if (!scene) return this.viewChanged();
    const {judged, steps} = scene.recorded;
    const {blamed, marks} = timeline.marking;
    const chain = this.chainExtent();
    if (chain && finding && finding._about_results) return this.goToWorst();
    if (steps.length && this.report.traces[this.process]._per_step) {
      const typical = typicalStep(scene);
      const isThere = marks.typical.length || (finding && finding._of_job &&
        [...scene.recorded.places.values()].some(place => blamed[place.bar] && overlaps(place, typical)));
      if (chain && !isThere) return this.goToWorst();
      const {prediction} = timeline;
      return !prediction || this.hasGaps || stepsAtUsualPace(scene, prediction, false) ? this.goToTypical()
        : timeline.frame(judged, WHOLE_MARGIN);
    }
    if (chain && lengthOf(chain) < VISIBLE_SHARE * lengthOf(judged)) return this.goToWorst();
    return timeline.frame(extentOf([judged, chain || judged]), WHOLE_MARGIN);
  }

  chainExtent() {
    const {recorded, marking} = this.timeline;
    const places = marking.links.flatMap(bar => recorded.view.places.get(bar) || []);
    return places.length ? extentOf(places) : null;
  }

  goToWorst() {
    this.showChain(false);
    const chain = this.scene && this.chainExtent();
    if (chain) this.timeline.frame(chain, CHAIN_MARGIN);
  }

  goToTypical() {
    if (!this.scene || !this.spread.steps.length) return;
    this.showChain(true);
    const {prediction} = this.timeline;
    const byItsSteps = this.hasGaps || !this.report.traces[this.process]._per_step;
    const usual = prediction && stepsAtUsualPace(this.scene, prediction, byItsSteps);
    this.timeline.frame(usual || typicalStep(this.scene), STEP_MARGIN);
  }

  /** @param {Step} step */
  goToStep(step) {
    const {timeline} = this;
    const worst = timeline.recorded.view.places.get((timeline.marking.marks.worst[0] || [])[1]);
    this.showChain(!worst || !overlaps(worst, step));
    timeline.frame(step, STEP_MARGIN);
  }

  applyTheme() {
    const theme = address.get('theme');
    const isDark = theme ? theme === 'dark' : window.matchMedia('(prefers-color-scheme: dark)').matches;
    document.documentElement.classList.toggle('dark', isDark);
    this.timeline.repaintInNewColors();
  }

  listen() {
    const {timeline} = this;
    const next = () => this.chooseNext(1);
    const previous = () => this.chooseNext(-1);
    /** @type {Record<string, () => void>} */
    const onTimeline = {
      'w': () => timeline.zoom(ZOOM_STEP), 's': () => timeline.zoom(1 / ZOOM_STEP),
      'a': () => timeline.pan(-120), 'd': () => timeline.pan(120),
      '0': () => timeline.frame(timeline.recorded.view.judged, WHOLE_MARGIN),
      't': () => this.goToTypical(), 'f': () => this.goToWorst(),
      'o': () => this.spread.steps.length && this.goToStep(this.spread.slowest),
      'p': () => timeline.prediction && this.after.click(), 'c': () => timeline.followCause(),
    };
    const keys = {...onTimeline, '+': onTimeline.w, '=': onTimeline.w, '-': onTimeline.s, 'j': next, 'k': previous};
    document.addEventListener('keydown', event => {
      if (event.key === 'Escape') timeline.inspect(timeline.recorded, undefined);
      if (event.defaultPrevented) return;
      const isOwn = byId('timeline').contains(document.activeElement);
      runKey(isOwn ? keys : {...keys, ...this.sections.keysOnTop}, event);
    });
    byId('findings').addEventListener('keydown', event => runKey({arrowdown: next, arrowup: previous}, event));
    const buttons = {'zoom-in': 'w', 'zoom-out': 's', 'zoom-all': '0', 'go-typical': 't', 'go-slowest': 'o',
      'go-worst': 'f'};
    for (const [id, key] of Object.entries(buttons)) byId(id).addEventListener('click', onTimeline[key]);
    this.cards.forEach((card, index) => card.addEventListener('click', () => this.choose(index)));
    this.picker.addEventListener('change', () => this.showProcess(this.picker.selectedIndex));
    this.after.addEventListener('change', () => {
      timeline.showPrediction(this.after.checked);
      this.viewChanged();
    });
    byId('theme').addEventListener('click', () => {
      address.set({theme: document.documentElement.classList.contains('dark') ? 'light' : 'dark'});
      this.applyTheme();
    });
    window.matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.applyTheme());
  }
}

const page = new Page();
