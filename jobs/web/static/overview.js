// The Overview page: totals and charts by batch, kept up to date by polling.
import { get } from "./api.js";
import { chart } from "./chart.js";
import { counted, fill, h, number, percent } from "./dom.js";
import { empty, panel } from "./parts.js";

const SHOWN = 60;
const POLL_MS = 2000;
const short = (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const CHARTS = [
  {
    title: "Accuracy",
    note: "Before repairs: estimated from confidence, and measured where documents have labels",
    series: { estimated: (batch) => batch.estimated_accuracy, measured: (batch) => batch.accuracy },
    format: percent, share: true, fromZero: false,
  },
  {
    title: "Throughput",
    note: "Documents a second of work, all stages together",
    series: { "documents a second": (batch) => (batch.seconds ? batch.documents / batch.seconds : null) },
    format: short,
  },
  {
    title: "NIL rate",
    note: "Mentions of entities not met before",
    series: { "NIL rate": (batch) => batch.nil_rate },
    format: percent, share: true,
  },
  { title: "NEW-KB", note: "Its size after each batch", series: { entities: (batch) => batch.new_entities }, format: short },
  {
    title: "Repairs",
    note: "Folds, merges and splits by the machine",
    series: { repairs: (batch) => batch.repairs },
    format: short, bars: true,
  },
];
const BY_BATCH = { tick: ({ batch }) => `${batch}`, caption: ({ batch }) => `Batch ${batch}` };

/** The records that could not be read as documents, by reason. */
function setAsidePanel(total, reasons) {
  const line = ({ reason, records, file, line }) =>
    h("li.row", h("div.grow", reason, h("div.fine", `${records > 1 ? "most recently " : ""}${file}, line ${line}`)), h("b", number(records)));
  const shown = reasons.reduce((sum, { records }) => sum + records, 0);
  const note = shown < total && h("p.fine", `These are the commonest reasons among the latest records, and account for ${number(shown)}.`);
  const section = panel(`${counted(total, "record")} set aside`, h("ul.lines", reasons.map(line)), note);
  section.classList.add("warning");
  return section;
}

export async function overview({ signal }) {
  const charts = CHARTS.map((options) => chart({ ...BY_BATCH, ...options }));
  const [state, figures, setAside, paging] = [h("div.row.grow"), h("div.figures"), h("div"), h("div.row")];
  const plots = h("div.charts", charts.map((plot) => plot.figure));
  const nothing = empty("No batch yet", "Charts appear with the first one. Start with ", h("code", "streamer ingest"), ".");
  let cursor = null;
  let known;

  async function refresh() {
    // A batch may commit between two requests, so a change in either one redraws the page.
    const [totals, page] = await Promise.all([get("status"), get("batches", { limit: SHOWN, cursor })]);
    if (known === (known = JSON.stringify([totals, page]))) return;
    const reasons = totals.set_aside && (await get("set-aside"));
    fill(setAside, reasons && setAsidePanel(totals.set_aside, reasons)).hidden = !reasons;
    const health = totals.set_aside && !totals.documents ? "bad" : "good";
    fill(
      state,
      totals.ingesting ? h(`span.badge.${health}`, "ingesting") : h("span.badge", "not ingesting"),
      totals.queued && h("span.fine", `${counted(totals.queued, "posted document")} waiting`),
    );
    const figure = (value, href, one, many = `${one}s`) =>
      h("a.card", { href }, h("b", number(value)), h("span.soft", value === 1 ? one : many));
    fill(
      figures,
      figure(totals.documents, "#/documents", "document"),
      figure(totals.mentions, "#/hits", "mention"),
      figure(totals.new_entities, "#/entities?sort=mentions&source=new", "new entity", "new entities"),
      figure(totals.corrections, "#/corrections", "correction"),
    );
    [plots.hidden, nothing.hidden] = [!page.items.length, page.items.length > 0 || totals.set_aside > 0];
    for (const plot of charts) plot.update(page.items.toReversed());
    const move = (label, to) => h("button.small", { onclick: () => ((cursor = to), refresh()) }, label);
    const range = page.items.length && `Batches ${page.items.at(-1).batch} to ${page.items[0].batch}`;
    fill(paging, range && h("span.fine", range), page.next && move("Earlier", page.next), cursor && move("Latest", null));
  }

  async function poll() {
    if (signal.aborted) return;
    if (!document.hidden && !document.querySelector("dialog")) {
      await refresh().catch((error) => {
        known = undefined;
        fill(state, h("span.fine", error.message));
      });
    }
    setTimeout(poll, POLL_MS);
  }

  await refresh();
  setTimeout(poll, POLL_MS);
  const start = h("a.button.primary", { href: "#/review" }, "Review");
  return [h("div.row", h("h1", "Overview"), state, start), figures, setAside, nothing, plots, paging];
}
