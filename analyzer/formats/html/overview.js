// What the page says of the whole run: the verdict and a step's parts at the top, the footing below.

// More would push the timeline off the screen, so the rest are folded.
const MOST_OPEN_CAVEATS = 3, MOST_UNREADABLE = 8;

/** @type {Record<string, string>} */
const VERDICT_COLORS = {'hung': 'error', 'errors': 'error', 'possible-errors': 'warning', 'incomplete': 'warning',
  'failed-calls': 'warning', 'gpu-bound': 'gain', 'clean': 'gain'};

const PART_COLORS = new Map([['GPU work', 'kernel'], ['waits and latency', 'wait'],
  ['waiting for other ranks', 'callback']]);

/** @param {string} color */
function swatch(color) {
  const made = element('i', '');
  made.style.background = `var(--${color})`;
  return made;
}

/**
 * Of a mean step or, without steps, of the span.
 * @param {Process} process
 * @returns {{name: string, site: ?Site, ns: number}[]}
 */
function partsOf({steps, _per_step: perStep, gpu_work_ns: work, wait_ns: waits, host_work_ns: host}) {
  return steps && perStep ? steps.parts : [{name: 'GPU work', site: null, ns: work},
    {name: 'waits and latency', site: null, ns: waits}, {name: 'host work', site: null, ns: host}];
}

const coloredParts = (/** @type {Process} */ process) => partsOf(process)
  .map((part, i) => ({...part, color: PART_COLORS.get(part.name) || (i % 2 ? 'blocked' : 'host')}));

/**
 * @param {{name: string, ns: number, color: string}[]} parts
 * @param {number} whole the time of a bar at its full width
 */
function sharesBar(parts, whole) {
  const bar = element('div', 'shares', ...parts.map(({name, ns, color}) => {
    const share = swatch(color);
    share.style.flex = `${ns} 0 0`;
    share.title = name;
    if (ns > whole / 12) share.append(name);
    return share;
  }));
  bar.setAttribute('aria-hidden', 'true');
  return bar;
}

/**
 * @param {Process} process
 * @param {string} whose
 */
function partsPanel(process, whose) {
  if (!process.span_ns) return [];
  const whole = process.steps && process._per_step ? process.steps.mean_ns : process.span_ns;
  const parts = coloredParts(process).filter(part => percent(part.ns, whole) !== '0%');
  const bar = sharesBar(parts, whole);
  const legend = element('div', 'legend quiet', ...parts.map(({name, site, ns, color}) =>
    element('span', '', swatch(color), element('b', '', duration(ns)),
      ` (${percent(ns, whole)}) ${name}${site ? `, before ${siteText(site)}` : ''}`)));
  const basis = process._per_step ? process._steps || 'the parts of a mean step'
    : `GPU work spanned ${duration(whole)}`;
  const scope = process.scope ? ` Looking at ${process.scope}.` : '';
  return [bar, legend, paragraph('quiet', capitalised(`${whose}${basis}.${scope}`))];
}

/**
 * @param {CuwhyReport} report
 * @param {Process} process
 */
function caveatsOf({unreadable}, process) {
  const unnamed = unreadable.length - MOST_UNREADABLE;
  const unlisted = process._failures - process.failed_calls.length;
  return [
    process.scope && !process.span_ns ? `Looking at ${process.scope}.` : '',
    process._poor_fit,
    ...unreadable.slice(0, MOST_UNREADABLE).map(({path, problem}) => `Left out ${path}: ${problem}.`),
    unnamed > 0 ? `And ${unnamed} more that cannot be read: \`--format json\` names each.` : '',
    ...process.failed_calls.map(({api, result, name, count, site}) =>
      `${api} failed with ${result}${name ? ` (${name})` : ''} at ${siteText(site)}, ${counted(count, 'time')}.`),
    unlisted > 0 ? `Calls failed at ${counted(unlisted, 'more site')}: \`--format json\` lists them.` : '',
    ...process.caveats,
  ].filter(Boolean);
}

/** @param {Process} process */
function whyNoTimeline(process) {
  if (!process.calls) return [];
  return [process._from_summary
    ? `This comes from a summary, which has no timeline. Report on ${process.path} to get one.`
    : 'There is no room for a timeline. Report on fewer traces at a time to get one.'];
}

/**
 * @param {CuwhyReport} report
 * @param {Process | undefined} process
 * @param {string} name of the process, if there are several
 * @param {boolean} hasTimeline
 */
function verdictPanel(report, process, name, hasTimeline) {
  const {kind, sentence, speed} = report.verdict;
  const title = [element('h1', VERDICT_COLORS[kind] || '', sentence)];
  if (speed) title.push(element('p', '', `${speed}.`));
  if (!process) return title;
  const caveats = [...(hasTimeline ? [] : whyNoTimeline(process)), ...caveatsOf(report, process)]
    .map(text => paragraph('caveat', text));
  const folded = caveats.length > MOST_OPEN_CAVEATS + 1 ? caveats.splice(MOST_OPEN_CAVEATS) : [];
  if (folded.length) {
    caveats.push(element('details', '', element('summary', 'quiet', `${folded.length} more caveats`), ...folded));
  }
  // A comparison shows the parts of both runs together.
  return [...title, ...(process._run ? [] : partsPanel(process, name && `In ${name}: `)), ...caveats];
}

/**
 * @param {string} title
 * @param {HTMLElement[]} content
 */
function part(title, content) {
  return content.length ? [element('div', 'part', element('h3', '', title), ...content)] : [];
}

/** @param {Process} process */
function footingPanel(process) {
  const {span_ns: span, replay_error_ns: error, unexplained_ns: unexplained} = process;
  if (!span) return [];
  const kernels = process.top_kernels.flatMap(({name, site, count, total_ns: time}) =>
    [duration(time), percent(time, process._kernel_ns), `${count} × ${name}${site ? ` at ${siteText(site)}` : ''}`]);
  const share = (/** @type {?number} */ time) => `${(100 * Math.abs(time || 0) / span).toFixed(1)}%`;
  const facts = [
    process._steps && !process._per_step ? `${process._steps}.` : '',
    ...process.devices.map(({name, busy_ns: busy, overlapped_ns: overlapped}) =>
      `${name || 'The GPU'} was busy for ${duration(busy)}, ${percent(overlapped, busy)} of it overlapped.`),
    error === null ? '' : `Gains come from a replay that, unedited, is ${share(error)} off this run; ` +
      `${share(unexplained)} of the span is unexplained.`];
  return [
    ...part('The kernels that took the most time',
      kernels.length ? [element('div', 'parts', ...kernels.map(text => element('span', '', text)))] : []),
    ...part('About this run', facts.filter(Boolean).map(text => element('p', 'quiet', text)))];
}
