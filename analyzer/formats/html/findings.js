// The findings: a card for each, and the chosen one in full.

// A card has room for this many names of processes.
const MOST_NAMED_PROCESSES = 3;

const isGrave = (/** @type {Finding} */ finding) => finding.severity !== 'note' || finding._about_results;

/**
 * Its figure stands out.
 * @param {Finding} finding
 */
function headline({_headline: sentence, _amount: amount, severity}) {
  const text = capitalised(sentence);
  const at = amount && severity !== 'note' ? text.lastIndexOf(amount) : -1;
  if (!amount || at < 0) return [text];
  return [text.slice(0, at), element('span', 'gain', amount), text.slice(at + amount.length)];
}

/**
 * @param {CuwhyReport} report
 * @param {string[]} names of the processes
 * @param {Finding} finding
 */
function whereText(report, names, finding) {
  if (finding._ranks && (finding._of_job || goByRanks(report.traces))) return finding._ranks;
  const named = finding._in.slice(0, MOST_NAMED_PROCESSES).map(index => names[index]);
  const more = finding.processes - named.length;
  if (!named.length) return `${finding.processes} of the processes`;
  return named.join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/**
 * @param {CuwhyReport} report
 * @param {string[]} names
 * @param {Finding} finding
 */
function findingCard(report, names, finding) {
  const color = finding.severity === 'note' && finding._about_results ? 'warning' : finding.severity;
  const hasPlace = report.processes > 1 || finding._of_job;
  return element('button', 'finding',
    element('span', 'split', element('span', color, `${finding.severity} · ${finding.rule}`),
      element('span', 'quiet', finding._count)),
    element('b', '', ...headline(finding)),
    element('code', '', siteText(finding.sites[0]) + (finding._stream ? `, ${finding._stream}` : '')),
    ...viaLine(finding.sites[0], true),
    ...(hasPlace ? [element('span', 'quiet where', `in ${whereText(report, names, finding)}`)] : []),
    ...measuredLine(finding));
}

/** @param {CuwhyReport} report */
function tallyLines({hidden, crowded_out: crowdedOut, omitted, traces, processes}) {
  return [
    crowdedOut ? `${counted(crowdedOut, 'more finding')} worth less: \`--all\` shows them.` : '',
    hidden ? `${counted(hidden, 'note')} hidden: \`--all\` shows them.` : '',
    omitted ? `${counted(omitted, 'more finding')} did not fit: \`--format json\` has them all.` : '',
    processes > traces.length ? `Only ${traces.length} of ${processes} processes can be shown.` : '',
  ].filter(Boolean).map(text => paragraph('', text));
}

/** @type {Record<string, string>} */
const ROLE_WORDS = {'other': 'The other side', 'before-pause': 'Before the pause',
  'host-access': 'The host’s access came after'};

/**
 * @param {Finding} finding
 * @param {string} role
 */
function roleText(finding, role) {
  if (role !== 'cause') return ROLE_WORDS[role] || capitalised(role.replace(/-/g, ' '));
  if (finding.sites.some(site => site.role === 'other')) return 'One side';
  if (!finding._of_job && finding.sites.some(site => ['before-pause', 'host-work'].includes(site.role))) {
    return 'After the pause';
  }
  return isGrave(finding) ? 'Cause' : 'The call';
}

/**
 * @param {CuwhyReport} report
 * @param {Finding} finding
 * @param {string} source the process that its words are from, if that needs saying
 */
function findingPanel(report, finding, source) {
  const paragraphs = (/** @type {string[]} */ texts) => texts.filter(Boolean).map(text => paragraph('', text));
  const needs = report.findings.filter(other => finding.needs.includes(other.id))
    .map(other => `${other.rule} at ${siteText(other.sites[0])}`);
  const unlisted = finding.needs.length - needs.length;
  if (unlisted) needs.push(`${counted(unlisted, 'small finding')} that this page does not list.`);
  const [{range}] = finding.sites;
  const facts = [finding.id, finding.confidence, range && `NVTX ${range}`, source && `words and figures of ${source}`];
  const quoted = finding._sides.map(side => siteText(finding.sites[side.site]));
  const related = finding.sites.filter(site => !quoted.includes(siteText(site)));
  return [
    element('div', 'pair', ...part('Why', paragraphs([finding.message])),
      ...part('Fix', paragraphs([finding.fix, finding._one_off && `It ${finding._one_off}.`]))),
    codePanel(finding),
    element('div', 'pair',
      ...part('Blocked by', finding.blocked_by.flatMap(site =>
        [element('code', '', `${site.api} at ${siteText(site)}`), ...viaLine(site)])),
      ...part('Together with', paragraphs(needs)),
      ...part('Related', related.map(site =>
        element('p', '', `${roleText(finding, site.role)}: `, element('code', '', siteText(site)))))),
    element('p', 'quiet', facts.filter(Boolean).join(' · ')),
  ];
}
