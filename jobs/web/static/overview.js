import { get } from "./api.js";
import { chart } from "./chart.js";
import { counted, fill, h, number, percent } from "./dom.js";
import { empty } from "./parts.js";

const SHOWN = 60;
const POLL_MS = 2000;
const short = (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const CHARTS = [
  {
    title: "Accuracy",
    note: "Estimated from confidence; measured where documents carry gold ids",
    series: { estimated: (each) => each.estimated_accuracy, measured: (each) => each.accuracy },
    format: percent, share: true, fromZero: false,
  },
  {
    title: "Throughput",
    note: "Documents a second of work, all stages together",
    series: { "documents/s": (each) => (each.seconds ? each.documents / each.seconds : null) },
    format: short,
  },
  {
    title: "NIL rate",
    note: "Mentions of entities not met before",
    series: { NIL: (each) => each.nil_rate },
    format: percent, share: true,
  },
  { title: "NEW-KB", note: "Its size after each batch", series: { entities: (each) => each.new_entities }, format: short },
  {
    title: "Repairs",
    note: "Folds, merges and splits by the machine",
    series: { repairs: (each) => each.repairs },
    format: short, bars: true,
  },
];

export async function overview({ signal }) {
  const charts = CHARTS.map(chart);
  const [state, figures, paging] = [h("div.row.grow"), h("div.figures"), h("div.row")];
  const plots = h("div.charts", charts.map((each) => each.figure));
  const nothing = empty("No batch yet", "Charts appear with the first one. Start with ", h("code", "streamer ingest"), ".");
  let cursor = null;
  let known;

  async function refresh() {
    const [totals, page] = await Promise.all([get("status"), get("batches", { limit: SHOWN, cursor })]);
    if (known === (known = JSON.stringify([totals, cursor]))) return;
    fill(
      state,
      totals.ingesting ? h("span.badge.good", "ingesting") : h("span.badge", "not ingesting"),
      totals.queued && h("span.fine", `${counted(totals.queued, "posted document")} waiting`),
    );
    const figure = (value, label, href) => h("a.card", { href }, h("b", number(value)), h("span.soft", label));
    fill(
      figures,
      figure(totals.documents, "documents", "#/documents"),
      figure(totals.mentions, "mentions", "#/documents"),
      figure(totals.new_entities, "new entities", "#/entities"),
      figure(totals.corrections, "corrections", "#/corrections"),
    );
    [plots.hidden, nothing.hidden] = [!page.items.length, page.items.length > 0];
    for (const each of charts) each.update(page.items.toReversed());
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
  return [h("div.row", h("h1", "Overview"), state, start), figures, nothing, plots, paging];
}
