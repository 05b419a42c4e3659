// The controls and the address hold one state, and every change to it shows a new answer.

import { makeCharts, toDraw } from "./charts.js";
import { resolve, search, unpack } from "./search.js";
import { cellsOf, countsOf, describe, nameOf, percent, recipesFor, UNLIMITED } from "./words.js";

const data = JSON.parse(document.getElementById("data").textContent);
function unpackModel({ name, columns, leadTimes }) {
  const model = Object.fromEntries(Object.entries(columns).map(([key, x]) => [key, unpack(x)]));
  const broken = new Uint8Array(model.tp.length);
  return { ...model, name, leadTimes, broken, drawn: toDraw(model) };
}
// Each alerting rule that the page offers has its own points.
const stated = { models: data.models, capacity: data.capacity, rule: data.recipes.rule };
const views = new Map(
  Object.entries({ stated, ...data.variants })
    .map(([key, view]) => [key, { ...view, models: view.models.map(unpackModel) }]),
);
const ruleControl = document.getElementById("rule");
data.start.rule = "stated";
const observed = data.positives / (data.positives + data.negatives);
let state = { ...data.start }, unusable = [], draw = null, pendingAddress = null;

// What each slider's positions stand for. Rare things need small steps near 0.
const spaced = (low, high) => (x) => Number((low * (high / low) ** (x / 100)).toPrecision(2));
const orNone = (valueAt) => (x) => x && valueAt(x);
const ratio = data.start.fn_to_fp || 1;
const SLIDERS = {
  fn_to_fp: spaced(ratio / 30, ratio * 30),
  min_precision: (x) => x / 100,
  max_alert_rate: orNone(spaced(Math.min(observed / 20, 0.01), 1)),
  min_recall: (x) => x / 100,
  max_fpr: orNone(spaced(Math.min(observed / 20, 0.01), 1)),
  prevalence: spaced(Math.min(observed / 10, 0.01), Math.max(Math.min(observed * 10, 0.95), 0.5)),
};

/** A percentage is read by its digits, so that 7% is exactly 0.07. */
function readNumber(text) {
  const found = text.trim().match(/^(\d+\.?\d*|\.\d+)(?:e([-+]?\d+))?\s*(%?)$/i);
  return found ? Number(`${found[1]}e${Number(found[2] ?? 0) - (found[3] ? 2 : 0)}`) : NaN;
}

/** A control's value from text. It throws what to type instead. */
function read(name, text) {
  if (name === "fn_to_fp") {
    if (readNumber(text) <= 1e100 && !text.includes("%")) return readNumber(text);
    throw new RangeError("Type a number, such as 9 or 2.5.");
  }
  if (!text.trim()) return UNLIMITED[name] ?? null;
  const [low, high = low, ...more] = text.split(":").map(readNumber);
  if (name !== "prevalence") {
    if (low <= 1 && !text.includes(":")) return low;
    throw new RangeError("Type a share, such as 5% or 0.05, or nothing for no limit.");
  }
  if (0 < low && low <= high && high < 1 && !more.length) return low < high ? [low, high] : low;
  throw new RangeError("Type a share such as 2%, a range such as 1%:4%, or nothing.");
}

function written(name, value) {
  if (name === "fn_to_fp") return String(value);
  const isEmpty = value === null || value === UNLIMITED[name];
  return isEmpty ? "" : [value].flat().map((x) => percent(x)).join(":");
}

const controls = [...document.querySelectorAll(".control")].map((element) => {
  const [slider, box] = element.querySelectorAll("input");
  return { name: element.dataset.name, slider, box, fault: element.querySelector("small") };
});

function setFault({ box, fault }, message) {
  fault.textContent = message;
  box.setAttribute("aria-invalid", Boolean(message));
}

/** All but the input that is being used, which would otherwise jump. */
function showControl(control, inUse) {
  const { name, slider, box } = control, text = written(name, state[name]);
  const [low, high = low] = [state[name] ?? observed].flat();
  const distance = (x) => Math.abs(SLIDERS[name](x) - (low + high) / 2);
  const nearest = [...Array(101).keys()].reduce((a, b) => distance(b) < distance(a) ? b : a);
  if (slider !== inUse) slider.value = nearest;
  if (box !== inUse) box.value = text;
  slider.setAttribute("aria-valuetext", text || box.placeholder);
  setFault(control, "");
}

function showAnswer() {
  const view = views.get(state.rule), scenario = resolve(data, state);
  const found = search(view.models, scenario, data.tolerance);
  const status = document.querySelector("[role=status]"), { winner } = found;
  const ignored = unusable.length
    ? `This page cannot use ${unusable.join(", ")} from its address.`
    : "";
  status.replaceChildren(
    ...[...describe(found, scenario, state, data), ignored].filter(Boolean)
      .map((text) => Object.assign(document.createElement("p"), { textContent: text })),
  );
  Object.assign(status.dataset, { model: "", threshold: "", tp: "", fp: "" });
  if (winner) {
    const chosen = { model: winner.model.name, threshold: winner.model.thresholds[winner.best] };
    Object.assign(status.dataset, chosen, countsOf(winner, scenario));
  }
  document.querySelectorAll("tbody tr").forEach((row, k) => {
    cellsOf(found.results[k], scenario).forEach((text, i) => row.cells[i + 1].textContent = text);
  });
  const { reading } = document.getElementById("command").dataset;
  const [call, command] = recipesFor(scenario, state, data, view.rule, reading);
  const drawn = nameOf((winner ?? found.results[0]).model);
  for (const [id, text] of Object.entries({ call, command, drawn })) {
    document.getElementById(id).textContent = text;
  }
  draw?.(found, scenario, view);
}

/** A notebook's frame has no address of its own. */
function writeAddress() {
  clearTimeout(pendingAddress);
  if (location.protocol === "about:") return;
  const isSaid = (name) => written(name, state[name]) || written(name, data.start[name]);
  const pairs = controls.filter(({ name }) => isSaid(name))
    .map(({ name }) => `${name}=${[state[name] ?? ""].flat().join(":")}`.replace("+", ""));
  if (state.rule !== "stated") pairs.push(`rule=${state.rule}`);
  history.replaceState(null, "", `#${pairs.join("&")}`);
}

function readAddress(text) {
  [state, unusable] = [{ ...data.start }, []];
  for (const [name, value] of new URLSearchParams(text.slice(1).replaceAll("+", "%2B"))) {
    if (name === "rule" && views.has(value)) {
      state.rule = value;
      continue;
    }
    try {
      if (!controls.some((x) => x.name === name)) throw new RangeError("There is no such control.");
      state[name] = read(name, value);
    } catch {
      unusable.push(`\u201c${name}=${value}\u201d`);
    }
  }
  controls.forEach((control) => showControl(control));
  if (ruleControl) ruleControl.value = state.rule;
  showAnswer();
}

function move(control, value, inUse) {
  [state[control.name], unusable] = [value, []];
  showControl(control, inUse);
  showAnswer();
  // Browsers limit how often an address may change, so a drag writes it only when it pauses.
  clearTimeout(pendingAddress);
  pendingAddress = setTimeout(writeAddress, 200);
}

for (const control of controls) {
  const { name, slider, box } = control;
  const takeTyped = (inUse) => {
    try {
      move(control, read(name, box.value), inUse);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      setFault(control, `${error.message} The answer has not changed.`);
    }
  };
  box.placeholder = name === "prevalence"
    ? percent(observed, 3)
    : name in UNLIMITED
    ? "no limit"
    : "";
  slider.addEventListener("input", () => move(control, SLIDERS[name](+slider.value), slider));
  box.addEventListener("input", () => takeTyped(box));
  box.addEventListener("change", () => takeTyped());
}
ruleControl?.addEventListener("input", () => {
  [state.rule, unusable] = [ruleControl.value, []];
  showAnswer();
});
const form = document.querySelector("form");
form.addEventListener("change", writeAddress);
form.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("reset").addEventListener("click", () => {
  readAddress("");
  writeAddress();
});
addEventListener("hashchange", () => readAddress(location.hash));

readAddress(location.hash);
draw = await makeCharts(data);
showAnswer();
