// The verdict and the findings. The data is the JSON report's, with what page.c adds.

/**
 * @typedef {{role: string, api: string, file: ?string, line: ?number, function: ?string,
 *   module: ?string, offset: ?number, range: ?string, operator: ?string,
 *   via: {file: ?string, line: ?number, function: ?string}[]}} Site
 * @typedef {{mean_ns: number, parts: {name: string, site: ?Site, ns: number}[]}} Steps
 * @typedef {{id: string, rule: string, severity: string, confidence: string, count: number,
 *   gain_ns: ?number, joint_gain_ns: ?number, held_ns: number, upper_bound: boolean,
 *   needs: string[], message: string, fix: string, sites: Site[], processes: number,
 *   blocked_by: Site[], _added_gain_ns: ?number, _added_per_step_ns: number, _one_off: string,
 *   _poor_fit: boolean, _action: string, _explains: boolean,
 *   _about_results: boolean, _span_ns: number, _process: number,
 *   _source: [number, string][], _stack?: [string, string, boolean][], _stream?: string}} Finding
 * @typedef {{name: ?string, device: ?number, busy_ns: number, overlapped_ns: number,
 *   streams: number, most_streams_at_once: number}} Device
 * @typedef {{path: string, program: ?string, pid: ?number, rank: ?number, scope: ?string,
 *   calls: number, analysed_calls: number, span_ns: ?number, untraced_span_ns: ?number, total_gain_ns: ?number,
 *   replay_error_ns: ?number, gpu_work_ns: number, wait_ns: number, host_work_ns: number,
 *   steps: ?Steps, _steps: ?string, gpu_bound: boolean, _poor_fit: string, _kernel_ns: number,
 *   kernels: ?number, copies: ?number, dropped_records: number,
 *   top_kernels: {name: string, site: ?Site, count: number, total_ns: number}[],
 *   caveats: string[], devices: Device[], _new_ids: Record<string, string>, _from_summary: boolean,
 *   failed_calls: {api: string, result: number, name: ?string, count: number, site: Site}[]}} Process
 * @typedef {{traces: Process[], processes: number, findings: Finding[], hidden: number,
 *   crowded_out: number, omitted: number, significant_percent: number,
 *   noticeable_tracer_percent: number, unreadable: {path: string, problem: string}[]}} CuwhyReport
 */

const baseName = (/** @type {string} */ path) => path.slice(path.lastIndexOf('/') + 1);

/** @param {Site} site */
function siteText(site) {
  const inside = site.function ? ` in ${site.function}()` : '';
  if (site.file) return `${baseName(site.file)}:${site.line}${inside}`;
  if (site.module && site.offset) return `${baseName(site.module)}+0x${site.offset.toString(16)}${inside}`;
  if (site.module) return baseName(site.module);
  return `${site.api}, with no call stack`;
}

/**
 * The library's frames and the operator under a site; or nothing.
 * @param {Site} site
 */
function viaText({via, operator, function: own}) {
  const frames = via.map(({file, line, function: name}) =>
    [name && `${name}()`, file && `${baseName(file)}:${line}`].filter(Boolean).join(' at '));
  return [...frames, operator !== own && operator].filter(Boolean).join(' > ');
}

/** @param {Process} process */
function stepsPanel(process) {
  const steps = process.steps;
  if (!steps) return [];
  const mean = steps.mean_ns;
  const rows = process.gpu_bound
    ? process.top_kernels.map(({name, site, count, total_ns: time}) =>
      [duration(time), percent(time, process._kernel_ns), `${count} × ${name}${site ? ` at ${siteText(site)}` : ''}`])
    : steps.parts.filter(part => percent(part.ns, mean) !== '0%').map(({name, site, ns}) =>
      [duration(ns), percent(ns, mean), `${name}${site ? `, before ${siteText(site)}` : ''}`]);
  const limit = process.gpu_bound ? ' The GPU itself is the limit. These kernels took the most time:' : '';
  return [element('p', '', `${process._steps}.${limit}`),
    element('div', 'parts quiet', ...rows.flat().map(text => element('span', '', text)))];
}

/**
 * @param {CuwhyReport} report
 * @param {Process} process
 * @param {number} span
 */
function headline(report, {devices, total_gain_ns: gain, untraced_span_ns: untraced, _poor_fit: poorFit}, span) {
  const streams = devices.reduce((sum, device) => sum + device.streams, 0);
  const atOnce = Math.max(0, ...devices.map(device => device.most_streams_at_once));
  const title = element('h1', '', `GPU work spanned ${duration(span)}, ` + (streams === 1
    ? 'all in one stream. '
    : `and at most ${atOnce} of ${streams} streams ran at a time${devices.length > 1 ? ' on a device' : ''}. `));
  if (poorFit) title.append(element('span', 'warning', poorFit));
  if (poorFit || gain === null || untraced === null) return title;
  if (100 * gain < report.significant_percent * span) {
    title.append(`No change to the streams would gain ${report.significant_percent}%.`);
  } else {
    if (100 * (span - untraced) > report.noticeable_tracer_percent * span) {
      title.append(`Without the tracer: about ${duration(untraced)}. `);
    }
    title.append(element('span', 'gain', `With the fixes: about ${duration(Math.max(0, untraced - gain))}.`));
  }
  return title;
}

// More would push the timeline off the screen.
const MOST_UNREADABLE = 8;

/** @param {CuwhyReport} report */
function unreadableNotes({unreadable}) {
  const more = unreadable.length - MOST_UNREADABLE;
  return [...unreadable.slice(0, MOST_UNREADABLE).map(({path, problem}) => `Left out ${path}: ${problem}.`),
    ...(more > 0 ? [`And ${more} more that cannot be read: --format json names each.`] : [])];
}

/**
 * @param {CuwhyReport} report
 * @param {Process} process
 */
function verdictPanel(report, process) {
  const span = process.span_ns;
  const failures = process.failed_calls.map(({api, result, name, count, site}) =>
    `${api} failed with ${result}${name ? ` (${name})` : ''} at ${siteText(site)}, ${counted(count, 'time')}.`);
  const notes = [...unreadableNotes(report), ...(process.scope ? [`Looking at ${process.scope}.`] : []),
    ...process.caveats, ...failures]
    .map(text => element('p', 'caveat', text));
  if (span === null) {
    return [element('h1', '', `${counted(process.calls, 'CUDA call')} recorded, and no GPU times.`), ...notes];
  }
  /** @type {[string, string, number][]} */
  const shares = [['kernel', 'GPU working', process.gpu_work_ns],
    ['wait', 'idle on CUDA’s waits and latency', process.wait_ns],
    ['call', 'idle on host work', process.host_work_ns]];
  const bar = element('div', 'shares', ...shares.filter(share => share[2] > 0).map(([color, , time]) => {
    const part = element('i', color);
    part.style.flex = String(time);
    return part;
  }));
  const legend = element('div', 'legend quiet',
    ...shares.map(([color, label, time]) => element('span', '', element('i', color), `${duration(time)} ${label}`)),
    ...process.devices.map(device => element('span', '',
      `${device.name || 'GPU'}: ${percent(device.overlapped_ns, device.busy_ns)} of its busy time overlapped`)));
  if (process.replay_error_ns !== null && span > 0) {
    legend.append(element('span', '',
      `The replay behind the gains is ${(100 * Math.abs(process.replay_error_ns) / span).toFixed(1)}% off this run`));
  }
  return [headline(report, process, span), bar, legend, ...stepsPanel(process), ...notes];
}

/** @param {Finding} finding */
function gainText(finding) {
  if (finding._explains || finding.severity === 'error') return '';
  const {_added_gain_ns: gain, _added_per_step_ns: perStep, _poor_fit: poorFit} = finding;
  if (gain === null) return finding.held_ns ? `held ${duration(finding.held_ns)}` : '';
  if (gain <= 0 || percent(gain, finding._span_ns) === '0%') return poorFit ? '' : 'nothing to gain';
  return `${poorFit ? 'might save' : 'saves'} ${finding.upper_bound ? 'at most' : 'about'} ${duration(gain)} ` +
    `(${percent(gain, finding._span_ns)}${perStep > 0 ? `, ${duration(perStep)} a step` : ''})` +
    (gain === finding.gain_ns ? '' : ' with other fixes');
}

const viaLine = (/** @type {Site} */ site) => viaText(site) ? [element('code', 'quiet', `via ${viaText(site)}`)] : [];

/** @param {Finding} finding */
function findingButton(finding) {
  return element('button', 'finding',
    element('span', 'split', element('span', finding.severity, `${finding.severity} · ${finding.rule}`),
      element('span', 'quiet', counted(finding.count, 'call'))),
    element('b', '', capitalised(finding._action)),
    element('span', finding.severity === 'note' ? 'note' : 'gain', gainText(finding)),
    element('code', '', siteText(finding.sites[0]) + (finding._stream ? `, ${finding._stream}` : '')),
    ...viaLine(finding.sites[0]));
}

/** @param {[string, boolean][]} lines each with whether it is the one to blame */
function listing(lines) {
  const made = element('pre', '', ...lines.map(([text, blamed]) => element('div', blamed ? 'blamed' : '', text)));
  made.tabIndex = 0;
  return made;
}

/**
 * @param {CuwhyReport} report
 * @param {Finding} finding
 * @param {HTMLElement[]} steps
 */
function findingPanel(report, finding, steps) {
  const [cause, ...others] = finding.sites;
  const section = (/** @type {string} */ title, /** @type {HTMLElement[]} */ parts) =>
    parts.length ? [element('h3', '', title), ...parts] : [];
  const paragraphs = (/** @type {string[]} */ texts) => texts.map(text => element('p', '', text));
  const needs = report.findings.filter(other => finding.needs.includes(other.id))
    .map(other => `${other.rule} at ${siteText(other.sites[0])}`);
  const unlisted = finding.needs.length - needs.length;
  if (unlisted) needs.push(`${counted(unlisted, 'small finding')} that this page does not list.`);
  if (needs.length && finding.gain_ns !== null) needs.push(`Alone it saves ${duration(finding.gain_ns)}.`);
  const facts = [finding.id, finding.confidence];
  if (report.processes > 1) facts.push(`in ${finding.processes} of ${report.processes} processes`);
  if (cause.range) facts.push(`NVTX ${cause.range}`);
  const path = cause.file ? `${cause.file}:${cause.line}` : siteText(cause);
  const indent = Math.min(...finding._source.map(([, text]) => text.search(/\S/)).filter(at => at >= 0));
  const source = finding._source.length ? [listing(finding._source.map(
    ([line, text]) => [`${String(line).padStart(4)}  ${text.slice(indent)}`, line === cause.line]))] : [];
  const stack = finding._stack && finding._stack.length
    ? [listing(finding._stack.map(([name, where, blamed]) => [`${where}  ${name}`, blamed]))] : [];
  return [
    element('div', '', ...section('Why', paragraphs([finding.message])),
      ...section('Fix', paragraphs(finding._one_off ? [finding.fix, `It ${finding._one_off}.`] : [finding.fix])),
      ...section('Blocked by', finding.blocked_by.flatMap(site =>
        [element('code', '', `${site.api} at ${siteText(site)}`), ...viaLine(site)])),
      ...section('Together with', paragraphs(needs)),
      ...section('Chain', steps), element('p', 'quiet', facts.join(' · '))),
    element('div', '',
      ...section('Source', [element('code', '', path), ...source]),
      ...section('Call stack', stack),
      ...section('Related', others.map(site => element('code', '', `${site.role}: ${siteText(site)}`)))),
  ];
}
