// Figures and explanations, as people read them. Text only ever enters the page as text nodes.

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Rounds as the text report does, so that the page's own figures agree with its sentences.
 * @param {number} value
 * @param {number} base
 * @param {string[]} units
 */
function scaled(value, base, units) {
  let unit = 0;
  for (; Math.abs(value) >= base - 0.5 && unit < units.length - 1; unit++) value /= base;
  return `${value.toFixed(unit && Math.abs(value) < 9.95 ? 1 : 0)} ${units[unit]}`;
}

const TIME_UNITS = ['ns', 'µs', 'ms', 's'];
const duration = (/** @type {number} */ ns) => scaled(ns, 1000, TIME_UNITS);
const size = (/** @type {number} */ bytes) => scaled(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB']);
const percent = (/** @type {number} */ part, /** @type {number} */ whole) =>
  `${whole > 0 ? Math.round(100 * part / whole) : 0}%`;
const counted = (/** @type {number} */ count, /** @type {string} */ noun) =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
const capitalised = (/** @type {string} */ text) => text.charAt(0).toUpperCase() + text.slice(1);
const baseName = (/** @type {string} */ path) => path.slice(path.lastIndexOf('/') + 1);

/**
 * Sentences mark commands and code with backticks, as the manual does.
 * @param {string} className
 * @param {string} text
 */
function paragraph(className, text) {
  return element('p', className,
    ...text.split(/`([^`]+)`/).map((part, i) => i % 2 ? element('code', '', part) : part));
}

/**
 * @param {string} className
 * @param {() => void} action
 * @param {...(Node | string)} children
 */
function button(className, action, ...children) {
  const made = element('button', className, ...children);
  made.addEventListener('click', action);
  return made;
}

/**
 * @param {Record<string, () => void>} keys
 * @param {KeyboardEvent} event
 */
function runKey(keys, event) {
  const action = keys[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

/**
 * A time, with the digits that tell it from one that is `step` away.
 * @param {number} ns
 * @param {number} step
 */
function instant(ns, step) {
  const unit = Math.min(3, Math.floor(Math.log10(Math.max(1, Math.abs(ns), step)) / 3));
  const digits = Math.max(0, unit * 3 - Math.floor(Math.log10(step)));
  return `${(ns / 1000 ** unit).toFixed(digits)} ${TIME_UNITS[unit]}`;
}

/** @type {Record<string, (cause: string) => string>} */
const RELEASES = {
  'call': () => 'the host issued it, and nothing on the GPU held it back',
  'stream-order': cause => `${cause} ended, which was ahead of it in its stream`,
  'legacy-fence': cause => `${cause} ended, which the default stream’s fence made it wait for`,
  'event': cause => `${cause} ended, which completed an event that it waited for`,
  'graph': cause => `${cause} ended, which precedes it in its graph`,
  'device-fence': cause => `${cause} ended, which a fence on the whole device made it wait for`,
  'value': cause => `${cause} ended, and a value that it waited for was written`,
  'join': cause => `${cause} ended, the last of the work that it had to follow`,
  'buffer': cause => `${cause} ended, which used the same buffer`,
  'inferred': cause => `${cause} ended, which the same call issued`,
  'load-fence': cause => `${cause} ended, which a lazy load made it wait for`,
  'programmatic': cause => `${cause} let its dependants start early`,
  'hardware-queue': cause => `${cause} started, which was ahead of it in a shared hardware queue`,
  'engine': cause => `${cause} freed the copy engine or callback thread that it needed`,
  'sm-capacity': cause => `${cause} made room on the SMs`,
};

/**
 * "blur() in stream 3", or "cudaFree at main.cu:40".
 * @param {Scene} scene
 * @param {number} number
 */
function mention(scene, number) {
  const place = scene.recorded.places.get(number);
  if (!place) return 'earlier work';
  const bar = scene.bars[number];
  return bar.site ? `${bar.name} at ${bar.site}` : `${bar.name} in ${scene.packed.rows[place.row][0]}`;
}

/**
 * @param {Scene} scene
 * @param {Bar} bar
 */
function reasons(scene, bar) {
  if (bar.next) {
    const state = bar.color === 'blocked' ? 'asleep or blocked' : 'running';
    return [bar.samples ? `${counted(bar.samples, 'sample')} found the thread ${state} here.`
      : 'The thread made no CUDA call, and was not sampled.', `Its next call was ${mention(scene, bar.next)}.`];
  }
  if (bar.waited && bar.waited > 0) {
    return [`It held its thread for ${duration(bar.waited)}` +
      (bar.cause ? `, waiting for ${mention(scene, bar.cause)}.` : '.')];
  }
  if (!bar.edge) return [];
  if (!RELEASES[bar.edge]) return ['Its call was not recorded, so why it started is not known.'];
  const when = bar.lag > 0 ? `${duration(bar.lag)} after` : 'when';
  const lines = [`It started ${when} ${RELEASES[bar.edge](mention(scene, bar.cause))}.`];
  if (bar.delay > 0) {
    lines.push(`Its own call and stream would have let it start ${duration(bar.delay)} earlier.`);
    if (bar.through) lines.push(`The wait comes from ${mention(scene, bar.through)}.`);
  }
  return lines;
}

/**
 * @param {Scene} scene
 * @param {Place} place
 * @param {boolean} predicted
 */
function explain(scene, place, predicted) {
  const [row, kind] = scene.packed.rows[place.row];
  const bar = scene.bars[place.bar];
  const facts = [row, duration(place.end - place.start), `at ${instant(place.start, 1000)}`];
  if (bar.bytes) facts.push(size(bar.bytes));
  if (bar.site) facts.push(bar.site);
  const lines = place.bar ? reasons(scene, bar)
    : [`Busy for ${place.busy}% of this block. They are summed up to keep the page small.`];
  if (predicted && place.bar && lines.length) lines.unshift('These times are predicted. As recorded:');
  if (bar.call) lines.push(`Issued by ${mention(scene, bar.call)}.`);
  const title = place.bar ? (bar.next ? capitalised(bar.name) : bar.name)
    : counted(place.count, kind === ROW_THREAD ? 'call' : 'operation');
  return [element('b', '', title), element('p', 'quiet', facts.join(' · ')),
    ...lines.map(line => element('p', '', line))];
}
