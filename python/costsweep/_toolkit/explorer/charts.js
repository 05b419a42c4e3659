// What the two charts show. Only this is thinned.

import { loss } from "./search.js";

const STEPS = 250;

/** Points spread evenly by number, closely at the start, and evenly by threshold. */
export function toDraw({ thresholds }) {
  const last = thresholds.length - 1, kept = new Set([0, last]);
  if (!last) return [0];
  const gap = (thresholds[1] - thresholds[last]) / STEPS;
  for (let k = 0; k <= STEPS; k++) {
    kept.add(Math.round(last * k / STEPS)).add(Math.round(last ** (k / STEPS)));
  }
  for (let i = 1, next = Infinity; i <= last; i++) {
    if (thresholds[i] > next) continue;
    kept.add(i);
    next = thresholds[i] - gap;
  }
  return [...kept].sort((a, b) => a - b);
}

/** The unit square, as [FPR, TPR], cut by the limits and by what a rule can raise. */
function feasibleRegion({ planes, scale }, { positives, negatives, capacity }) {
  let corners = [[0, 0], [1, 0], [1, 1], [0, 1]];
  for (const [perTp, perFp, bound] of [...planes, [scale[1], scale[0], capacity ?? Infinity]]) {
    const depth = ([fpr, tpr]) => bound - perTp * positives * tpr - perFp * negatives * fpr;
    corners = corners.flatMap((to, i, all) => {
      const from = all.at(i - 1), [a, b] = [depth(from), depth(to)];
      const crossing = a * b < 0 ? [from.map((x, k) => (b * x - a * to[k]) / (b - a))] : [];
      return b >= 0 ? [...crossing, to] : crossing;
    });
  }
  return corners;
}

/** Puts the charts in the page, and gives a function that draws a result in them. */
export async function makeCharts(data) {
  const { Bokeh } = globalThis;
  await Promise.all(Object.entries(data.charts).map(([id, x]) => Bokeh.embed.embed_item(x, id)));
  const part = (name) => Bokeh.documents.map((x) => x.get_model_by_name(name)).find(Boolean);
  const put = (name, points) => {
    part(name).data = { x: points.map(([x]) => x), y: points.map(([, y]) => y) };
  };
  const zoom = (range, values) => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const margin = (high - low || Math.abs(low) || 1) / 25;
    range.setv({ start: low - margin, end: high + margin });
  };
  const rates = ({ fp, tp }, i) => [fp[i] / data.negatives, tp[i] / data.positives];
  let shown = null;

  return ({ results, winner }, scenario, view) => {
    if (view !== shown) {
      view.models.forEach((model, k) => put(`model ${k}`, model.drawn.map((i) => rates(model, i))));
      shown = view;
    }
    const region = feasibleRegion(scenario, { ...data, capacity: view.capacity });
    const { model, best } = winner ?? results[0];
    put("region", region);
    put("roc best", winner ? [rates(model, best)] : []);
    const widest = Math.max(0, ...region.map(([fpr]) => fpr));
    zoom(part("roc").x_range, [0, Math.min(1, 2 * widest) || 1]);
    zoom(part("roc").y_range, [0, 1]);

    const at = (i) => [model.thresholds[i], scenario.nobody + loss(model, scenario, i)];
    const drawn = [...model.drawn, best].filter((i) => i > 0).sort((a, b) => a - b);
    const costs = drawn.map((i) => at(i)[1]);
    put("ruled out", drawn.map(at));
    put("allowed", drawn.map((i) => model.broken[i] ? [NaN, NaN] : at(i)));
    put("cost best", best > 0 ? [at(best)] : []);
    if (!drawn.length) return;
    // Flagging everybody may cost so much that it would flatten the part that matters.
    const [least, chosen] = [Math.min(...costs), winner ? winner.cost : scenario.nobody];
    const enough = least + 2 * (Math.max(scenario.nobody, chosen) - least);
    zoom(part("cost").x_range, drawn.map((i) => model.thresholds[i]));
    zoom(part("cost").y_range, [
      least,
      Math.min(Math.max(...costs), enough > least ? enough : Infinity),
    ]);
  };
}
