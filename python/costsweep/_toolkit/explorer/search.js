// The cheapest point under a state of the controls. Its sums and tolerances are the kernel's.

export const LIMITS = ["min_precision", "max_alert_rate", "min_recall", "max_fpr"];

export function unpack([kind, text]) {
  const letters = atob(text), bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return Float64Array.from(new globalThis[`${kind}Array`](bytes.buffer));
}

/** What a state comes to on the rows. Pairs are for the negatives, and then the positives. */
export function resolve(data, state) {
  const { positives, negatives, tolerance, rowCosts } = data, size = positives + negatives;
  const scaleAt = (p) => p === null ? [1, 1] : [(1 - p) * size / negatives, p * size / positives];
  const ends = [state.prevalence].flat();
  const scale = scaleAt(ends.length > 1 ? (ends[0] + ends[1]) / 2 : ends[0]);
  const sum = ([negative, positive]) => negative * scale[0] + positive * scale[1];

  // A limit holds where its first number times TP, plus its second times FP, is at most its third.
  const planesAt = ([perFp, perTp], slack) => {
    const least = state.min_precision * (1 - slack);
    return [
      [(least - 1) * perTp, least * perFp, 0],
      [perTp, perFp, state.max_alert_rate * size * (1 + slack)],
      [-1, 0, -state.min_recall * positives * (1 - slack)],
      [0, 1, state.max_fpr * negatives * (1 + slack)],
    ];
  };
  const planes = ends.flatMap((p) => planesAt(scaleAt(p), tolerance));
  const found = { size, scale, planes, positives: positives * scale[1] };
  if (rowCosts) {
    const nobody = sum(rowCosts.base) + scale[1] * rowCosts.error[1];
    return { ...found, nobody, per: scale, tie: tolerance * sum(rowCosts.absolute) };
  }
  const { tp, fp, tn } = data.costs, isMoved = state.fn_to_fp !== data.start.fn_to_fp;
  const fn = isMoved ? Number((tp + state.fn_to_fp * (fp - tn)).toPrecision(15)) : data.costs.fn;
  return {
    ...found,
    fn,
    nobody: sum([tn * negatives, fn * positives]),
    per: [(fp - tn) * scale[0], (fn - tp) * scale[1]],
    tie: tolerance * sum([(fp - tn) * negatives, (fn - tp) * positives]),
  };
}

/** What a point costs beyond flagging nobody. */
export function loss(model, { per }, i) {
  const { fp, tp, fp_cost_incurred = fp, fn_cost_avoided = tp } = model;
  return per[0] * fp_cost_incurred[i] - per[1] * fn_cost_avoided[i];
}

/** Fills in, for each point, a bit for each of LIMITS that it breaks. */
function markBroken({ tp, fp, broken }, { planes }) {
  broken.fill(0);
  planes.forEach(([perTp, perFp, bound], k) => {
    const bit = 1 << (k % LIMITS.length);
    for (let i = 0; i < tp.length; i++) {
      if (perTp * tp[i] + perFp * fp[i] > bound) broken[i] |= bit;
    }
  });
}

/** A model's best point, or -1, and its least loss with each set of limits dropped. */
function searchModel(model, scenario) {
  markBroken(model, scenario);
  const { broken, fp, tp, fp_cost_incurred = fp, fn_cost_avoided = tp } = model;
  const [perFp, perFn] = scenario.per, least = new Float64Array(1 << LIMITS.length).fill(Infinity);
  const lossAt = (i) => perFp * fp_cost_incurred[i] - perFn * fn_cost_avoided[i];
  for (let i = 0; i < broken.length; i++) least[broken[i]] = Math.min(least[broken[i]], lossAt(i));
  const without = least.map((_, dropped) => Math.min(...least.filter((_, x) => !(x & ~dropped))));
  let best = 0;
  while (best < broken.length && (broken[best] || lossAt(best) > least[0] + scenario.tie)) best++;
  if (best === broken.length) return { model, best: -1, cost: Infinity, without };
  return { model, best, cost: scenario.nobody + lossAt(best), without };
}

/** The first among equals, as in select. */
function cheapest(results, tolerance) {
  const beats = (a, b) => !b || a.cost < b.cost - tolerance * Math.abs(b.cost);
  return results.reduce((lead, x) => x.best >= 0 && beats(x, lead) ? x : lead, null);
}

/** Each model's result, the winner and the runner-up, and the limits that hold the choice back. */
export function search(models, scenario, tolerance) {
  const results = models.map((model) => searchModel(model, scenario));
  const winner = cheapest(results, tolerance);
  const runnerUp = cheapest(results.filter((x) => x !== winner), tolerance);
  const leastWithout = (dropped) => Math.min(...results.map((x) => x.without[dropped]));
  const named = (set) => LIMITS.filter((_, k) => set >> k & 1);
  const helping = [...results[0].without.keys()]
    .filter((set) => leastWithout(set) < leastWithout(0) - scenario.tie);
  const fewest = Math.min(...helping.map((set) => named(set).length));
  const set = helping.filter((x) => named(x).length === fewest).reduce((a, b) => a | b, 0);
  const gain = leastWithout(0) - leastWithout(set);
  return { results, winner, runnerUp, binding: named(set), gain };
}
