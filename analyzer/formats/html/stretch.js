// The stretch of the run that the two lanes compare. They are aligned at its start, and both of its
// ends are marked. It follows from what is in sight alone, so the same view always looks the same.

/**
 * @typedef {{name: string, before: Span, after: ?Span, isTimed: boolean, steps?: number,
 *   isMixed?: boolean}} Stretch
 */

// Where a fix makes steps run beside each other, one step says little about the pace. Then as many
// are shown as it takes to come this close to the predicted mean.
const USUAL_PACE_SHARE = 0.15, MOST_STEPS_COMPARED = 8;

const isNear = (/** @type {number} */ ratio, /** @type {number} */ usual) =>
  Math.abs(ratio - usual) <= USUAL_PACE_SHARE * usual;

/**
 * A fix can let steps overtake each other. A few of them then have no length of their own, and are
 * mixed: only their start is marked, unless they happen to show the usual pace.
 * @param {View} recorded
 * @param {?View} predicted
 * @param {number} first among the listed steps
 * @param {number} last
 * @returns {Stretch}
 */
function stretchOfSteps(recorded, predicted, first, last) {
  const spanIn = (/** @type {View} */ {steps}) => ({start: steps[first].start, end: steps[last].end});
  const [from, to] = [first, last].map(index => recorded.steps[index].number.toLocaleString('en'));
  const before = spanIn(recorded);
  const stretch = {name: first === last ? `step ${from}` : `steps ${from} to ${to}`, isTimed: true,
    steps: recorded.steps[last].number - recorded.steps[first].number + 1, before, after: null};
  if (!predicted) return stretch;
  const after = spanIn(predicted);
  const isMixed = predicted.steps.some(step => lengthOf(step) < 0) &&
    !isNear(lengthOf(after) / lengthOf(before), lengthOf(predicted.judged) / lengthOf(recorded.judged));
  return {...stretch, isMixed, after: isMixed ? {start: after.start, end: after.start + lengthOf(before)} : after};
}

/**
 * @param {Scene} scene
 * @param {View} predicted
 * @param {Span} sight
 * @returns {?Stretch}
 */
function stretchOfWork({recorded, bars}, predicted, sight) {
  const seen = [...recorded.places.values()].filter(
    place => overlaps(place, sight) && bars[place.bar].edge && predicted.places.has(place.bar));
  const after = extentOf(seen.flatMap(place => predicted.places.get(place.bar) || []));
  return seen.length ? {name: 'the work in view', before: extentOf(seen), after, isTimed: true} : null;
}

/**
 * @param {Scene} scene
 * @param {?View} predicted
 * @param {Span} sight
 * @param {boolean} hasGaps parts of the run were not loaded, so the whole has no meaningful length
 * @returns {?Stretch}
 */
function stretchInSight(scene, predicted, sight, hasGaps) {
  const {recorded} = scene;
  if (!scene.packed.ops.length) return null;
  const whole = {name: 'all work', before: recorded.judged, after: predicted && predicted.judged, isTimed: !hasGaps};
  if (contains(sight, recorded.judged)) return whole;
  const inside = [...recorded.steps.keys()].filter(index => contains(sight, recorded.steps[index]));
  if (inside.length) {
    const [first, last] = [inside[0], inside[inside.length - 1]];
    const spansGap = hasGaps && inside.some(i => i > first && recorded.steps[i].start > recorded.steps[i - 1].end);
    return {...stretchOfSteps(recorded, predicted, first, last), isTimed: !spansGap};
  }
  const middle = (sight.start + sight.end) / 2;
  const around = recorded.steps.findIndex(step => step.start <= middle && middle < step.end);
  if (around >= 0) return stretchOfSteps(recorded, predicted, around, around);
  return (predicted && stretchOfWork(scene, predicted, sight)) || whole;
}

const typicalIndex = (/** @type {Scene} */ {packed, recorded}) =>
  recorded.steps.findIndex(step => step.number === packed.steps.typical);
const typicalStep = (/** @type {Scene} */ scene) => scene.recorded.steps[typicalIndex(scene)];

/**
 * The typical step, with as many after it as it takes to show the predicted gain; or null if none do.
 * @param {Scene} scene
 * @param {View} predicted
 * @param {boolean} byItsSteps the gain to show is that of the listed steps, and not of all work
 * @returns {?Span}
 */
function stepsAtUsualPace(scene, predicted, byItsSteps) {
  const {recorded} = scene;
  const {steps} = recorded;
  const first = typicalIndex(scene);
  const total = (/** @type {View} */ view) =>
    byItsSteps ? view.steps.reduce((sum, step) => sum + lengthOf(step), 0) : lengthOf(view.judged);
  for (let last = first; steps[last] && steps[last].number - steps[first].number === last - first; last++) {
    const {before, after, isMixed} = stretchOfSteps(recorded, predicted, first, last);
    if (!isMixed && isNear(lengthOf(after || before) / lengthOf(before), total(predicted) / total(recorded))) {
      return before;
    }
    if (last - first + 1 === MOST_STEPS_COMPARED) break;
  }
  return null;
}

/**
 * @param {Stretch} stretch
 * @param {boolean} isPredicted
 */
function stretchLabel({name, before, after, isTimed, isMixed, steps = 1}, isPredicted) {
  if (!isTimed) return name;
  if (isMixed && isPredicted) return `${name}: mixed with other steps`;
  const time = Math.max(0, lengthOf(isPredicted && after ? after : before));
  const each = steps > 1 ? `, or ${duration(time / steps)} each` : '';
  return `${name}: ${isPredicted ? 'about ' : ''}${duration(time)}${each}`;
}
