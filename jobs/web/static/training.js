// The button that trains the tagger on a lesson's answers, with the training's progress and verdict.
import { get, post } from "./api.js";
import { fill, h, number } from "./dom.js";

const POLL = 1000; // ms
const MEASURES = { f1: "F1", agreement: "agreement with the old tagger" };

function scoreTable(scores, scoredOn, loss) {
  const row = (cell, ...values) => h("tr", values.map((value) => h(cell, value)));
  const line = ({ type, mentions, before, after, measure }) => row("td", type, number(mentions), before.toFixed(1), after.toFixed(1), MEASURES[measure] ?? measure);
  return [
    h("table.scores", row("th", "Type", "Mentions", "Before", "After", "Measure"), scores.map(line)),
    typeof loss === "number" && h("p.fine", `The old types lose an estimated ${Math.max(0, loss).toFixed(1)} points of F1.`),
    scoredOn === "train" && h("p.fine", "Too few passages were answered to hold any out, so the F1 is on those that it learnt from. Expect less on new text."),
  ];
}

function describe({ state, type, task, done, total, version, scores, scored_on, estimated_loss, problems }) {
  const listed = h("ul.problem", problems.map((problem) => h("li", problem)));
  const views = {
    running: () => [
      h("h2", `Training on ${type}`),
      h("progress", { "aria-label": "Training", ...(total && { value: done, max: total }) }),
      h("p.fine", `${task[0].toUpperCase()}${task.slice(1)}${total ? `: ${number(done)} of ${number(total)}` : ""}. You can go on answering, or leave the page.`),
    ],
    promoted: () => [
      h("h2", `Tagger version ${version} has learnt ${type}, and is in use from the next batch`),
      listed,
      scoreTable(scores, scored_on, estimated_loss),
      h("p.fine", h("code", "streamer retag"), " tags the stored documents again, and ", h("code", "streamer models rollback tagger"), " goes back."),
    ],
    refused: () => [
      h("h2", `Tagger version ${version} is not in use, as it forgot too much while it learnt ${type}`),
      listed,
      scoreTable(scores, scored_on, estimated_loss),
      h("p.fine", "Answer more passages and train again, or use it all the same: ", h("code", `streamer models promote tagger ${version}`)),
    ],
    failed: () => [h("h2", `Training on ${type} failed`), listed, h("p.fine", "The tagger and your answers are as they were.")],
  };
  return views[state]();
}

/** Resolves to the `button`, the panel's `node`, `start()` and `advise(whether)`. `saved()` resolves once no answer is on its way. */
export async function trainingPanel(type, saved, signal) {
  const node = h("section.card.training", { role: "status", hidden: true });
  const button = h("button", { onclick: start, "aria-keyshortcuts": "t" }, "Train", h("kbd", "T"));
  let timer;

  function say(content, isTrouble) {
    fill(node, content).hidden = false;
    node.classList.toggle("warning", isTrouble);
  }
  function fail(title, error) {
    say([h("h2", title), h("p.problem", error.message)], true);
    button.disabled = false;
  }
  function show(training) {
    clearTimeout(timer);
    button.disabled = training.state === "running";
    say(describe(training), ["refused", "failed"].includes(training.state));
    if (button.disabled && !signal.aborted) timer = setTimeout(poll, POLL);
  }
  function poll() {
    const lost = { state: "failed", type, problems: ["The server was restarted. Train again to resume."] };
    get("training").then(
      (training) => show(training.state === "idle" ? lost : training),
      (error) => fail("The training's state is unknown", error),
    );
  }
  async function start() {
    if (button.disabled) return;
    button.disabled = true;
    await saved();
    await post("training", { type }).then(show, (error) => fail("Training cannot start", error));
    node.scrollIntoView({ block: "nearest" });
  }

  const latest = await get("training");
  if (latest.state === "running" || latest.type === type) show(latest);
  return { node, button, start, advise: (whether) => button.classList.toggle("primary", whether) };
}
