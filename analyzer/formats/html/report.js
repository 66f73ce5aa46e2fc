// The report's data, which is the JSON report's with what page.c adds, and names for the things in it.

/**
 * @typedef {{role: string, api: string, file: ?string, line: ?number, function: ?string,
 *   module: ?string, offset: ?number, range: ?string, operator: ?string,
 *   via: {file: ?string, line: ?number, function: ?string}[]}} Site
 * @typedef {[string, string, string] | number} Frame see stack.h
 * @typedef {{site: number, work?: string, source: [number, string][], problem: ?string, stack?: Frame[]}} Side
 * @typedef {{mean_ns: number, parts: {name: string, site: ?Site, ns: number}[]}} Steps
 * @typedef {{id: string, rule: string, severity: string, confidence: string, count: number,
 *   needs: string[], message: string, fix: string, sites: Site[], processes: number,
 *   blocked_by: Site[], _headline: string, _amount: ?string, _count: string, _one_off: string,
 *   _about_results: boolean, _of_job: boolean, _can_predict: boolean, _place: string,
 *   _process: number, _in: number[], _ranks: ?string, _sides: Side[], _stream?: string,
 *   _measured?: Cell}} Finding
 * @typedef {{name: ?string, device: ?number, busy_ns: number, overlapped_ns: number}} Device
 * @typedef {{path: string, program: ?string, pid: ?number, rank: ?number, scope: ?string,
 *   calls: number, analysed_calls: number, span_ns: ?number, unexplained_ns: ?number,
 *   replay_error_ns: ?number, gpu_work_ns: number, wait_ns: number, host_work_ns: number,
 *   steps: ?Steps, _steps: ?string, _per_step: boolean, _poor_fit: string, _kernel_ns: number,
 *   top_kernels: {name: string, site: ?Site, count: number, total_ns: number}[],
 *   caveats: string[], devices: Device[], _new_ids: Record<string, string>, _from_summary: boolean,
 *   _in_job: boolean, _is_slowed: boolean, untraced_span_ns: ?number, _run?: string, _failures: number,
 *   failed_calls: {api: string, result: number, name: ?string, count: number, site: Site}[]}} Process
 * @typedef {{kind: string, sentence: string, speed: string, process: number}} Verdict
 * @typedef {{verdict: Verdict, traces: Process[], processes: number, findings: Finding[], hidden: number,
 *   crowded_out: number, omitted: number, unreadable: {path: string, problem: string}[],
 *   jobs: Job[], measured?: Measured}} CuwhyReport
 */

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
 * @param {boolean} [isBrief] only the innermost function, without its place
 */
function viaLine({via, operator, function: own}, isBrief) {
  const frames = via.slice(isBrief ? -1 : 0).map(({file, line, function: name}) =>
    [name && `${name}()`, !(isBrief && name) && file && `${baseName(file)}:${line}`].filter(Boolean).join(' at '));
  const text = [...frames, operator !== own && operator].filter(Boolean).join(' > ');
  return text ? [element('code', 'quiet', `via ${text}`)] : [];
}

const areDistinct = (/** @type {unknown[]} */ values) => new Set(values).size === values.length;
const goByRanks = (/** @type {Process[]} */ traces) =>
  traces.every(({rank}) => rank !== null) && areDistinct(traces.map(({rank}) => rank));

/**
 * Their ranks, or else as much of the ends of their paths as tells them apart.
 * @param {Process[]} traces
 * @returns {string[]}
 */
function processNames(traces) {
  const runs = ['before', 'after'].map(run => traces.filter(trace => trace._run === run));
  if (runs.every(own => own.length)) {
    return runs.flatMap(own => processNames(own).map(name => `${name} (${own[0]._run})`));
  }
  if (goByRanks(traces)) return traces.map(({rank}) => `rank ${rank}`);
  const paths = traces.map(({path}) => path.split('/'));
  for (let depth = 1; paths.some(parts => parts.length >= depth); depth++) {
    const names = paths.map(parts => parts.slice(-depth).join('/'));
    if (areDistinct(names)) return names;
  }
  return traces.map(({path}, index) => `${baseName(path)} (${index + 1})`);
}
