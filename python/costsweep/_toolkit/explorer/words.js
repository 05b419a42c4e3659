// The answer in sentences, and the call and the command that freeze it.

export const UNLIMITED = { min_precision: 0, max_alert_rate: 1, min_recall: 0, max_fpr: 1 };

const inEnglish = (x, options) => (x + 0).toLocaleString("en-US", options);
const count = (x) => inEnglish(x, { maximumFractionDigits: Math.abs(x) < 100 ? 2 : 0 });
const amount = (x) => Math.abs(x) < 1000 ? inEnglish(x, { maximumSignificantDigits: 4 }) : count(x);
const listing = (items) => new Intl.ListFormat("en-GB").format(items);
// A page that pools its cases lacks some thresholds, and can speak only for those that it has.
const onThisPage = ({ pooled }) => pooled ? " on this page" : "";

/** To 15 digits it is exact, and a share that is short of all never reads as 100%. */
export function percent(share, digits = 15) {
  const shown = Number((100 * share).toPrecision(digits));
  return shown === 100 && share < 1 && digits < 15 ? percent(share, digits + 1) : `${shown}%`;
}

export function nameOf({ name }) {
  return name ? `\u201c${name}\u201d` : "the model";
}

export function exactly(threshold) {
  return threshold === Infinity ? "flag nobody" : String(threshold);
}

/** A result's counts, at the state's prevalence. */
export function countsOf({ model, best }, { scale }) {
  return { tp: model.tp[best] * scale[1], fp: model.fp[best] * scale[0] };
}

/** A row of the table of models. */
export function cellsOf(result, scenario) {
  if (result.best < 0) return ["-", "-", "-", "-", "none meets the limits"];
  const { tp, fp } = countsOf(result, scenario);
  return [
    amount(result.cost),
    count(tp + fp),
    tp + fp ? percent(tp / (tp + fp), 3) : "-",
    percent(tp / scenario.positives, 3),
    exactly(result.model.thresholds[result.best]),
  ];
}

function describeLimit(name, state, { nouns: { cases, real, realUnits } }) {
  const share = percent(state[name], 4);
  return {
    min_precision: `at least ${share} of alerts ${real}`,
    max_alert_rate: `at most ${share} of ${cases} flagged`,
    min_recall: `at least ${share} of ${realUnits} found`,
    max_fpr: `at most ${share} of the other ${cases} flagged`,
  }[name];
}

function describeChoice({ model, best }, data) {
  const threshold = model.thresholds[best];
  const choice = `The cheapest choice${onThisPage(data)} is to flag`;
  if (threshold === Infinity) return `${choice} nobody.`;
  const short = Number(threshold.toPrecision(4)), isMoney = data.rank === "saving";
  const least = short === threshold ? threshold : `about ${short}`;
  return `${choice} ${data.nouns.case} when its ` +
    `${isMoney ? "expected saving" : "score"}${model.name ? ` from ${nameOf(model)}` : ""} ` +
    `is ${least} or more.${isMoney ? " That threshold is money, and not a score." : ""}`;
}

function describeCounts(winner, scenario, { hasEpisodes, nouns, days }) {
  const { tp, fp } = countsOf(winner, scenario);
  const [alerts, found, real] = [tp + fp, tp, scenario.positives].map(count);
  const missed = count(Math.max(0, scenario.positives - tp));
  const counts = hasEpisodes
    ? `It raises ${alerts} alerts. Of ${real} ${nouns.realUnits}, it catches ${found} and ` +
      `misses ${missed}.`
    : `Of ${count(scenario.size)} ${nouns.cases} it flags ${alerts}, of which ${found} are ` +
      `${nouns.real}. It misses ${missed} of the ${real} ${nouns.realUnits}.`;
  const daily = days
    ? ` There are ${amount(Number(((tp + fp) / days).toPrecision(3)))} alerts a day.`
    : "";
  const lead = winner.model.leadTimes[winner.best];
  return counts + daily + (lead ? ` The median lead time is ${lead}.` : "");
}

function describeCost({ winner }, scenario, data) {
  const unit = data.hasCurrency ? "" : ", counted in false alarms";
  const miss = data.hasCurrency && "fn_to_fp" in data.start
    ? `With a miss at ${amount(scenario.fn)} and a false alarm at ${amount(data.costs.fp)}, that`
    : "That";
  return `${miss} costs ${amount(winner.cost)} in all${unit}, against ` +
    `${amount(scenario.nobody)} for flagging nobody.`;
}

function describeRunnerUp({ results, winner, runnerUp }, scenario, data) {
  const none = `No other model can meet the limits${onThisPage(data)}.`;
  if (!runnerUp) return results.length > 1 ? none : "";
  const extra = runnerUp.cost - winner.cost, name = nameOf(runnerUp.model);
  if (extra <= scenario.tie) return `${name} would cost the same.`;
  return `The runner-up, ${name}, would cost ${amount(runnerUp.cost)}: ${amount(extra)} more.`;
}

function describeReweighting(state, data) {
  if (state.prevalence === null) return "";
  const [low, high = low] = [state.prevalence].flat();
  const range = high === low ? "" : ` The limits apply from ${percent(low)} to ${percent(high)}.`;
  const own = percent(data.positives / (data.positives + data.negatives), 3);
  return `The ${data.nouns.cases}, of which ${own} are ${data.nouns.real}, are reweighted so that ` +
    `${percent((low + high) / 2, 4)} are.${range}`;
}

/** The forecast needs the rows themselves, so the page has it only for the view that it opens on. */
function describeForecast(state, { forecast, start, nouns }) {
  const caveat =
    `The figures below are from the ${nouns.cases} that made the choice, which flatter it.`;
  if (!forecast) return caveat;
  const isFirstView = Object.keys(start).every((x) => String(state[x]) === String(start[x]));
  return `${isFirstView ? forecast : "For this view's forecast, freeze it as a policy."} ${caveat}`;
}

/** Paragraphs, of which the first is the answer. */
export function describe(found, scenario, state, data) {
  const limits = listing(found.binding.map((name) => describeLimit(name, state, data)));
  const [many, reweighting] = [found.binding.length > 1, describeReweighting(state, data)];
  const them = `the limit${many ? "s" : ""} of ${limits}`;
  if (!found.winner) {
    const advice = many ? `The conflict is among ${them}.` : `Relax ${them}.`;
    const none = `No model has a threshold${onThisPage(data)} that meets these limits.`;
    return [none, advice, reweighting, data.pooled];
  }
  const held = limits
    ? `The choice is held back by ${them}. Without ${many ? "them" : "it"}, the cost would be ` +
      `${amount(found.gain)} less.`
    : `No limit holds the choice back${data.hasBudget ? ", beyond each period's budget" : ""}.`;
  return [
    describeChoice(found.winner, data),
    describeForecast(state, data),
    `${describeCounts(found.winner, scenario, data)} ${describeCost(found, scenario, data)}`,
    `${describeRunnerUp(found, scenario, data)} ${held}`.trim(),
    reweighting,
    data.pooled,
  ];
}

/** The call in Python, and the command, which finds the rows with the arguments in `reading`. */
export function recipesFor(scenario, state, { recipes, costs, rowCosts }, rule, reading) {
  const pair = (name, flag, x) => [`${name}=${x}`, `--${flag}${x < 0 ? "=" : " "}${x}`];
  const prices = Object.values({
    ...recipes.costs,
    ...!rowCosts && { fp: pair("fp", "fp-cost", costs.fp), fn: pair("fn", "fn-cost", scenario.fn) },
  });
  const terms = Object.keys(UNLIMITED)
    .filter((name) => state[name] !== UNLIMITED[name])
    .map((name) => pair(name, name.replaceAll("_", "-"), state[name]));
  if (state.prevalence !== null) {
    const ends = [state.prevalence].flat();
    const stated = ends.length > 1 ? `(${ends.join(", ")})` : ends[0];
    terms.push([`prevalence=${stated}`, `--prevalence ${ends.join(":")}`]);
  }
  terms.push(...rule);
  const inPython = (pairs) => pairs.map(([keyword]) => keyword);
  const parts = [`cs.Costs(${inPython(prices).join(", ")})`, ...inPython(terms)];
  const call = ["y_true", "scores", `cs.Scenario(${parts.join(", ")})`, ...recipes.keywords];
  const flags = [...prices, ...terms].map(([, flag]) => flag);
  return [
    `cs.select(${call.join(", ")})`,
    ["costsweep select", reading, ...recipes.flags, ...flags, "--output policy.json"].join(" "),
  ];
}
