// The stretch of the run that the two lanes compare. They are aligned at its start, and both of its
// ends are marked. It follows from what is in sight alone, so the same view always looks the same.

/** @typedef {{name: string, before: Span, after: ?Span, isTimed: boolean, steps?: number}} Stretch */

// Where a fix makes steps run beside each other, one step says little about the pace. Then as many
// are shown as it takes to come this close to the predicted mean.
const USUAL_PACE_SHARE = 0.15, MOST_STEPS_COMPARED = 8;

/**
 * @param {View} recorded
 * @param {?View} predicted
 * @param {number} first among the listed steps
 * @param {number} last
 * @returns {Stretch}
 */
function stretchOfSteps(recorded, predicted, first, last) {
  const spanIn = (/** @type {View} */ {steps}) => ({start: steps[first].start, end: steps[last].end});
  const [from, to] = [first, last].map(index => recorded.steps[index].number.toLocaleString('en'));
  return {name: first === last ? `step ${from}` : `steps ${from} to ${to}`, isTimed: true,
    steps: recorded.steps[last].number - recorded.steps[first].number + 1,
    before: spanIn(recorded), after: predicted && spanIn(predicted)};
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

/**
 * The typical step, with as many after it as the prediction needs.
 * @param {Scene} scene
 * @param {?View} predicted
 * @returns {Span}
 */
function typicalSpan({packed, recorded}, predicted) {
  const {steps} = recorded;
  const first = steps.findIndex(step => step.number === packed.steps.typical);
  if (!predicted) return steps[first];
  const total = (/** @type {View} */ view) => view.steps.reduce((sum, step) => sum + lengthOf(step), 0);
  const usual = [total(predicted) / total(recorded), lengthOf(predicted.judged) / lengthOf(recorded.judged)];
  for (let last = first; steps[last] && steps[last].number - steps[first].number === last - first; last++) {
    const {before, after} = stretchOfSteps(recorded, predicted, first, last);
    const ratio = lengthOf(after || before) / lengthOf(before);
    if (usual.some(mean => Math.abs(ratio - mean) <= USUAL_PACE_SHARE * mean)) return before;
    if (last - first + 1 === MOST_STEPS_COMPARED) break;
  }
  return steps[first];
}

/**
 * @param {Stretch} stretch
 * @param {boolean} isPredicted
 */
function stretchLabel({name, before, after, isTimed, steps = 1}, isPredicted) {
  if (!isTimed) return name;
  const time = Math.max(0, lengthOf(isPredicted && after ? after : before));
  const each = steps > 1 ? `, or ${duration(time / steps)} each` : '';
  return `${name}: ${isPredicted ? 'about ' : ''}${duration(time)}${each}`;
}
