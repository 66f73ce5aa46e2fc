// What the timeline marks for the chosen finding: its calls, and the chain at one of them.

const BLAMED = 1, ISSUED_BY_BLAMED = 2;

/** @type {Marks} */
const NO_MARKS = {worst: [], typical: [], calls: [], pauses: false, after: null};

/**
 * A finding about a whole job is made after the scenes, so its bars are found by their site. Its
 * worst is the longest or, in a hang, the last.
 * @param {Scene} scene
 * @param {Finding} finding
 * @returns {Marks}
 */
function marksBySite({bars, recorded}, finding) {
  const pauses = finding.sites.some(site => site.role === 'host-work');
  const places = [...recorded.places.values()].filter(({bar}) =>
    finding._place && bars[bar].site === finding._place && Boolean(bars[bar].next) === pauses);
  const judged = places.filter(place => overlaps(place, recorded.judged));
  const [worst] = finding._about_results ? places.slice(-1) : judged.sort((a, b) => lengthOf(b) - lengthOf(a));
  return {...NO_MARKS, calls: places.map(place => place.bar), worst: worst ? [['cause', worst.bar, 0]] : []};
}

class Marking {
  /**
   * @param {Bar[]} bars
   * @param {Marks} marks
   * @param {string} color
   */
  constructor(bars, marks, color) {
    this.marks = marks;
    this.color = color;
    this.isTypical = false;
    /** by bar */
    this.blamed = new Uint8Array(bars.length);
    const calls = new Set(marks.calls);
    bars.forEach((bar, number) => {
      if (calls.has(marks.pauses ? bar.next || 0 : number)) this.blamed[number] = BLAMED;
      else if (!marks.pauses && calls.has(bar.call)) this.blamed[number] = ISSUED_BY_BLAMED;
    });
  }

  get chain() {
    return this.isTypical && this.marks.typical.length ? this.marks.typical : this.marks.worst;
  }

  /** The chain's bars, each once. */
  get links() {
    return [...new Set(this.chain.map(([, bar]) => bar))];
  }

  get cause() {
    const link = this.chain.find(([role]) => role === 'cause');
    return link ? link[1] : 0;
  }
}

/**
 * @param {?Scene} scene
 * @param {Process} process
 * @param {Finding | undefined} finding
 * @returns {Marks}
 */
function marksOf(scene, process, finding) {
  if (!scene || !finding) return NO_MARKS;
  if (finding._of_job) return marksBySite(scene, finding);
  const own = Object.entries(scene.packed.marks).find(([id]) => (process._new_ids[id] || id) === finding.id);
  return own ? own[1] : NO_MARKS;
}
