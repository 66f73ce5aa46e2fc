// A finding's places in the code: their source lines and their call stacks.

/**
 * @param {Side} side
 * @param {Site} site
 */
function sourceListing({source, problem}, site) {
  const indent = Math.min(...source.map(([, text]) => text.search(/\S/)).filter(at => at >= 0));
  const lines = source.map(([line, text]) => {
    const own = text.slice(indent).replace(/\t/g, '    ');
    const code = element('span', '', own.trim());
    code.style.paddingLeft = `min(${Math.max(0, own.search(/\S/)) + 2}ch, 40%)`;
    return element('div', line === site.line ? 'blamed' : '', element('span', '', String(line)), code);
  });
  return [...(lines.length ? [element('div', 'listing source', ...lines)] : []),
    ...(problem ? [paragraph('quiet', problem)] : [])];
}

/** @param {Frame} frame */
function frameLine(frame) {
  if (typeof frame === 'number') return element('div', 'quiet', `… ${counted(frame, 'frame')} left out`);
  const [name, place, owner] = frame;
  return element('div', owner === 'blamed' ? 'blamed' : '', [place, name].filter(Boolean).join(' in '));
}

/**
 * @param {Frame[]} frames
 * @param {boolean} isCalled by the user, so that its outermost name says what they called
 */
function foldedFrames(frames, isCalled) {
  const count = frames.reduce((/** @type {number} */ sum, frame) => sum + (typeof frame === 'number' ? frame : 1), 0);
  const [name] = frames.flatMap(frame => typeof frame !== 'number' && frame[0] || []).slice(-1);
  const title = counted(count, 'library frame') + (name && isCalled ? `: ${name}` : '');
  return element('details', '', element('summary', '', title), ...frames.map(frameLine));
}

/**
 * The user's frames stand open, and each run of the others is folded into a line.
 * @param {Frame[]} stack
 */
function stackListing(stack) {
  /** @type {(Frame | {folded: Frame[]})[]} */
  const rows = [];
  /** @type {?Frame[]} */
  let run = null;
  for (const [index, frame] of stack.entries()) {
    const isLibrary = typeof frame === 'number' ? run && index < stack.length - 1 : frame[2] === 'library';
    if (!isLibrary) run = null;
    else if (!run) rows.push({folded: run = []});
    if (run) run.push(frame);
    else rows.push(frame);
  }
  return element('div', 'listing stack', ...rows.map((row, index) =>
    typeof row === 'object' && 'folded' in row ? foldedFrames(row.folded, index < rows.length - 1) : frameLine(row)));
}

/** @type {Record<string, string>} */
const SIDE_TITLES = {'host-access': 'The host’s access', 'release': 'The release',
  'waited-for': 'What it waits for', 'host-work': 'What the host did'};

/**
 * One place has its source and its stack side by side, and two places stand beside each other.
 * @param {Finding} finding
 */
function codePanel(finding) {
  const sides = finding._sides.map(side => {
    const site = finding.sites[side.site];
    const source = [element('code', '', site.file ? `${site.file}:${site.line}` : siteText(site)),
      ...sourceListing(side, site), ...viaLine(site)];
    const stack = side.stack ? side.stack.length ? [stackListing(side.stack)] : []
      : [element('p', 'quiet', finding._of_job ? 'A finding about a whole job has no call stack.'
        : 'The call stack is kept only for the top findings of a trace, and not in a summary.')];
    return {site, source, stack, work: side.work};
  });
  if (sides.length === 1) {
    return element('div', 'pair uneven', ...part('Source', sides[0].source), ...part('Call stack', sides[0].stack));
  }
  const titles = sides[1].site.role !== 'other' ? ['The call', SIDE_TITLES[sides[1].site.role]]
    : finding.rule === 'stuck' ? ['Where ranks wait', 'The other rank’s last collective']
      : ['One side', 'The other side'];
  return element('div', 'pair', ...sides.flatMap(({site, source, stack, work}, i) => {
    const isCall = site.role !== 'host-access' && site.role !== 'host-work';
    const call = isCall ? [element('b', '', work ? `${site.api}: ${work}` : site.api)] : [];
    return part(titles[i], [...call, ...source, ...stack]);
  }));
}
